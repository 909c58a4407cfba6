#pragma once
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "parlearn/views.hpp"
#include "schedule/message_queue.hpp"

namespace parlearn::detail {

/// One part of every column's state: column c has `bytes` at first + c * stride.
struct ColumnField {
  void* first;
  std::int64_t stride;  ///< In bytes.
  std::int64_t bytes;
};

/// The columns' state across ranks. Every rank has room for all of it, but during training a band is current only
/// on its owner. The bands are the same on all ranks, and all ranks make the same calls.
class DistributedColumns {
 public:
  explicit DistributedColumns(Run& run) : run_(run), queue_(run.ranks()) {}

  /// Registers the state's arrays, which must be current on every rank, or at least on each band's owner. The bands
  /// start with the owners that `rounds` passes of the DSGD ring would leave: each pass moves them one rank back.
  void start(std::vector<ColumnField> fields, std::int64_t rounds = 0);

  /// Forms the bands, and gives band b to rank b mod the ranks. A column with a negative band never travels.
  /// Between passes, each column moves straight from its old owner to its new one.
  void assign_bands(Span<const std::int32_t> band_of_col, std::int32_t n_bands);

  /// Makes every column current on every rank, which takes as much traffic as a pass. It is free if they are.
  void allgather();

  [[nodiscard]] std::int32_t n_bands() const { return static_cast<std::int32_t>(owners_.size()); }
  /// In ascending order.
  [[nodiscard]] Span<const std::int32_t> cols_of(std::int32_t band) const {
    return {cols_.data() + starts_[band], starts_[band + 1] - starts_[band]};
  }
  /// The rank that has the band between passes, and visits it first.
  [[nodiscard]] int owner(std::int32_t band) const { return owners_[band]; }

  // For the schedules. A message's number is its band, and its body has `prefix_bytes` ahead of the state.
  [[nodiscard]] MessageQueue& queue() { return queue_; }
  [[nodiscard]] TaggedMessage pack(std::int32_t band, std::int32_t kind = 0, std::int64_t prefix_bytes = 0);
  void unpack(TaggedMessage message, std::int64_t prefix_bytes = 0);
  /// Collective, after a schedule: throws unless each band is held by exactly one rank.
  void record_owners(const std::vector<std::int32_t>& held_here);

 private:
  enum class Direction : std::uint8_t { kPack, kUnpack };
  void copy(Direction direction, Span<const std::int32_t> cols, char* packed) const;
  void copy_on_threads(Direction direction, Span<const std::int32_t> cols, char* packed) const;
  void move_to_new_owners(Span<const std::int32_t> band_of_col);

  Run& run_;
  MessageQueue queue_;
  std::vector<ColumnField> fields_;
  std::int64_t col_bytes_ = 0;
  std::vector<std::int32_t> cols_;  // band after band
  std::vector<std::int64_t> starts_;
  std::vector<int> owners_;
  bool replicated_ = true;
};

}  // namespace parlearn::detail
