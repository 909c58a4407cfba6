#pragma once
#include <cstdint>
#include <vector>

#include "core/dense.hpp"
#include "core/partial_sums.hpp"
#include "core/run.hpp"
#include "events/csr.hpp"

namespace parlearn::detail {

enum class WhichSide : std::uint8_t { kUsers, kItems };

/// The loss of the scores users[u] . items[i]. Each block of users has a fixed sample of rival items, so the loss is a
/// smooth function of the factors, and costs (events + users) * rivals rather than users * items.
class RivalLists {
 public:
  /// `weights` holds each event's nonzero weight r (see list_loss.hpp). `items` are those to be ranked: at least two,
  /// in ascending order, and including every event's item.
  RivalLists(Csr weights, const std::vector<std::int32_t>& items, std::int64_t n_rivals, std::uint64_t seed, Run& run);

  [[nodiscard]] double total_weight() const { return total_weight_; }

  /// Unless `slopes` is null, it must be zeroed, and gets the gradient for `side`'s factors, row-major with no padding.
  double evaluate(const Matrix& users, const Matrix& items, WhichSide side, double* slopes, Run& run) const;

  /// The memory that one of these takes, and that `threads` take to evaluate it.
  static double bytes(double n_events, double n_users, double n_rivals, double width, int threads);

 private:
  class Block;

  [[nodiscard]] Span<const std::int32_t> users_of(std::int64_t block) const;
  [[nodiscard]] Span<const std::int32_t> rivals_of(std::int64_t block) const;

  Csr weights_;
  std::int64_t n_items_;
  std::int64_t n_rivals_;
  std::vector<std::int32_t> users_;   ///< Those with an event.
  std::vector<std::int32_t> rivals_;  ///< Ascending for each block; just once if they are all the items.
  std::int64_t n_blocks_ = 0;
  double total_weight_ = 0;
};

}  // namespace parlearn::detail
