#pragma once
#include <cstdint>
#include <vector>

#include "events/csr.hpp"
#include "parlearn/views.hpp"
#include "recommenders/implicit_als/settings.hpp"

namespace parlearn::detail {

/// Divides the rows of a half pass (the update of all users, or of all items) into tasks. A row's result does not
/// depend on its task, so the division may depend on the number of threads.
class RowTasks {
 public:
  /// The most rows that are solved together.
  static constexpr std::int64_t kMaxBatchRows = 256;

  RowTasks(const Csr& events, std::int64_t stride, RowMethod method, int threads);

  /// The estimated fixed cost of solving a row, in units of the cost of one event.
  static std::int64_t row_cost(std::int64_t stride, RowMethod method) {
    return method == RowMethod::kCholesky ? stride : 8;
  }

  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(task_offsets_.size()) - 1; }
  [[nodiscard]] Span<const std::int32_t> rows(std::int64_t task) const {
    return {order_.data() + task_offsets_[task], task_offsets_[task + 1] - task_offsets_[task]};
  }
  /// Whether the task's rows are solved as one batch, which reads the fixed side one cache block at a time.
  [[nodiscard]] bool is_batched(std::int64_t task) const { return task < n_batched_; }

 private:
  std::vector<std::int32_t> order_;
  std::vector<std::int64_t> task_offsets_{0};
  std::int64_t n_batched_ = 0;
};

}  // namespace parlearn::detail
