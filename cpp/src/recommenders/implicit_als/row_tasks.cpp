#include "recommenders/implicit_als/row_tasks.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/implicit_als_api.hpp"

namespace parlearn::detail {

RowTasks::RowTasks(const Csr& events, std::int64_t stride, RowMethod method, int threads) : order_(events.rows) {
  // Fetching partners from memory is most of the work. Rows that share them need enough entries in each cached block
  // to pay for the change of row.
  constexpr std::int64_t kBlockEntries = 12;
  constexpr std::int64_t kMinBlocks = 8;
  const bool exact = method == RowMethod::kCholesky;
  const std::int64_t blocks = events.cols * stride / kernels::kImplicitBlockFloats;
  std::iota(order_.begin(), order_.end(), 0);
  const auto long_end = std::stable_partition(order_.begin(), order_.end(), [&](std::int32_t row) {
    return !exact && blocks >= kMinBlocks && events.row_size(row) >= kBlockEntries * blocks;
  });

  const auto cut_until = [&](std::int64_t end, std::int64_t grain, std::int64_t least_cost) {
    std::int64_t cost = 0;
    for (std::int64_t at = cuts_.back(); at < end; ++at) {
      cost += std::max(events.row_size(order_[at]), least_cost);
      if (cost < grain && at + 1 < end) continue;
      cuts_.push_back(at + 1);
      cost = 0;
    }
  };
  // Long tasks come first, so that the short ones even out the threads.
  const std::int64_t shared_grain =
      1 + std::min(events.size() / (2 * std::int64_t{threads}), (std::int64_t{1} << 25) / stride);
  cut_until(long_end - order_.begin(), shared_grain, 1 + (shared_grain / kMaxBatchRows));
  n_batched_ = size();
  cut_until(events.rows, (1 << 20) / (exact ? 1 + (stride * stride / 32) : stride), row_cost(stride, method));
}

}  // namespace parlearn::detail
