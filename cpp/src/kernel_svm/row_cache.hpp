#pragma once
#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/dense.hpp"
#include "core/memory.hpp"

namespace parlearn::detail::kernel_svm {

/// Rows of a square matrix, within a budget. Slots are reused in turn, sparing those that this round has used.
template <class Real>
class RowCache {
 public:
  explicit RowCache(double bytes) : budget_(bytes / sizeof(Real)) {}

  /// Empties it, for a matrix of this size.
  void reset(std::int64_t size) {
    stride_ = padded(size);
    const auto n_slots = static_cast<std::int64_t>(std::min<double>(size, budget_ / static_cast<double>(stride_)));
    slot_of_.assign(size, -1);
    slots_.assign(n_slots, {});
    next_ = 0;
  }

  void start_round() {
    ++round_;
    n_used_ = 0;
  }

  /// Null if it is absent.
  [[nodiscard]] const Real* peek(std::int32_t row) const {
    return slot_of_[row] < 0 ? nullptr : values_.data() + (slot_of_[row] * stride_);
  }

  /// The same, and keeps the row for this round. Call it once for a row in a round.
  const Real* use(std::int32_t row) {
    if (slot_of_[row] >= 0) mark_used(slot_of_[row]);
    return peek(row);
  }

  /// Room for an absent row, or null if this round uses every slot.
  Real* insert(std::int32_t row) {
    const auto n_slots = static_cast<std::int64_t>(slots_.size());
    if (n_used_ == n_slots) return nullptr;
    if (values_.size() < n_slots * stride_) {  // only at the first row after a reset
      values_ = {};
      require_memory(static_cast<double>(n_slots * stride_) * sizeof(Real), "the kernel cache of cache_size");
      values_ = Buffer<Real>(n_slots * stride_);
    }
    while (slots_[next_].round == round_) next_ = (next_ + 1) % n_slots;
    if (slots_[next_].row >= 0) slot_of_[slots_[next_].row] = -1;
    slots_[next_].row = row;
    slot_of_[row] = static_cast<std::int32_t>(next_);
    mark_used(next_);
    next_ = (next_ + 1) % n_slots;
    return values_.data() + (slot_of_[row] * stride_);
  }

 private:
  struct Slot {
    std::int32_t row = -1;
    std::int64_t round = 0;
  };

  void mark_used(std::int64_t slot) {
    slots_[slot].round = round_;
    ++n_used_;
  }

  double budget_;
  Buffer<Real> values_;
  std::vector<std::int32_t> slot_of_;
  std::vector<Slot> slots_;
  std::int64_t stride_ = 0;
  std::int64_t next_ = 0;
  std::int64_t round_ = 0;
  std::int64_t n_used_ = 0;
};

}  // namespace parlearn::detail::kernel_svm
