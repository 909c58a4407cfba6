#pragma once
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "parlearn/views.hpp"
#include "schedule/post.hpp"

namespace parlearn::detail {

/// One part of every column's state: column c has `bytes` at first + c * stride.
struct ColumnField {
  void* first;
  std::int64_t stride;  ///< In bytes.
  std::int64_t bytes;
};

/// The columns' state across ranks. Every rank has room for all of it, but during training a band is current only
/// on its holder. The bands are the same on all ranks, and all ranks make the same calls.
class TravellingColumns {
 public:
  explicit TravellingColumns(Run& run) : run_(run), post_(run.ranks()) {}

  /// Says where the state is, at a time when all ranks have the same, or only need the holders' (see holder()).
  /// The bands begin where `rounds` of the ring would have left them, each of which moves them one rank back.
  void start(std::vector<ColumnField> fields, std::int64_t rounds = 0);

  /// Forms the bands, and gives band b to rank b mod the ranks. A column with a negative band never travels.
  /// Between passes, each column moves straight from its old holder to its new one.
  void deal(Span<const std::int32_t> band_of_col, std::int32_t n_bands);

  /// Makes every column current on every rank, which takes as much traffic as a pass. It is free if they are.
  void share();

  [[nodiscard]] std::int32_t n_bands() const { return static_cast<std::int32_t>(holders_.size()); }
  /// In ascending order.
  [[nodiscard]] Span<const std::int32_t> cols_of(std::int32_t band) const {
    return {cols_.data() + starts_[band], starts_[band + 1] - starts_[band]};
  }
  /// The rank that has the band between passes, and visits it first.
  [[nodiscard]] int holder(std::int32_t band) const { return holders_[band]; }

  // For the schedules. A packet's number is its band, and its body has `note_bytes` ahead of the state.
  [[nodiscard]] Post& post() { return post_; }
  [[nodiscard]] Packet pack(std::int32_t band, std::int32_t kind = 0, std::int64_t note_bytes = 0);
  void unpack(Packet packet, std::int64_t note_bytes = 0);
  /// Collective, after a schedule: throws unless each band is held by exactly one rank.
  void record_holders(const std::vector<std::int32_t>& held_here);

 private:
  enum class Way : std::uint8_t { kOut, kIn };
  void copy(Way way, Span<const std::int32_t> cols, char* packed) const;
  void copy_on_threads(Way way, Span<const std::int32_t> cols, char* packed) const;
  void move_to_new_holders(Span<const std::int32_t> band_of_col);

  Run& run_;
  Post post_;
  std::vector<ColumnField> fields_;
  std::int64_t col_bytes_ = 0;
  std::vector<std::int32_t> cols_;  // band after band
  std::vector<std::int64_t> starts_;
  std::vector<int> holders_;
  bool shared_ = true;
};

}  // namespace parlearn::detail
