#include "recommenders/implicit_als/row_tasks.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/implicit_als_api.hpp"

namespace parlearn::detail {

RowTasks::RowTasks(const Csr& events, std::int64_t stride, RowMethod method, int threads) : order_(events.rows) {
  // Loading the fixed side's factors from memory is most of the work, so long rows are batched to share each cache
  // block of them. That pays only if the fixed side spans kMinBlocks blocks, and a row averages kBlockEntries events in
  // each.
  constexpr std::int64_t kBlockEntries = 12;
  constexpr std::int64_t kMinBlocks = 12;
  const bool exact = method == RowMethod::kCholesky;
  const std::int64_t blocks = events.cols * stride / kernels::kImplicitBlockFloats;
  std::iota(order_.begin(), order_.end(), 0);
  const auto long_end = std::stable_partition(order_.begin(), order_.end(), [&](std::int32_t row) {
    return !exact && blocks >= kMinBlocks && events.row_size(row) >= kBlockEntries * blocks;
  });

  const auto add_tasks_until = [&](std::int64_t end, std::int64_t grain, std::int64_t min_row_cost) {
    std::int64_t cost = 0;
    for (std::int64_t at = task_offsets_.back(); at < end; ++at) {
      cost += std::max(events.row_size(order_[at]), min_row_cost);
      if (cost < grain && at + 1 < end) continue;
      task_offsets_.push_back(at + 1);
      cost = 0;
    }
  };
  // Long tasks come first, so that the short ones even out the threads.
  const std::int64_t batched_grain =
      1 + std::min(events.size() / (2 * std::int64_t{threads}), (std::int64_t{1} << 25) / stride);
  add_tasks_until(long_end - order_.begin(), batched_grain, 1 + (batched_grain / kMaxBatchRows));
  n_batched_ = size();
  add_tasks_until(events.rows, (1 << 20) / (exact ? 1 + (stride * stride / 32) : stride), row_cost(stride, method));
}

}  // namespace parlearn::detail
