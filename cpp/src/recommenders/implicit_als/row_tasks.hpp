#pragma once
#include <cstdint>
#include <vector>

#include "events/csr.hpp"
#include "parlearn/views.hpp"
#include "recommenders/implicit_als/settings.hpp"

namespace parlearn::detail {

/// Shares out the rows of a half pass. A row's result does not depend on its task, so tasks may depend on the threads.
class RowTasks {
 public:
  /// The most rows that are solved together.
  static constexpr std::int64_t kMaxBatchRows = 256;

  RowTasks(const Csr& events, std::int64_t stride, RowMethod method, int threads);

  /// What a row costs beside its entries, in entries.
  static std::int64_t row_cost(std::int64_t stride, RowMethod method) {
    return method == RowMethod::kCholesky ? stride : 8;
  }

  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(cuts_.size()) - 1; }
  [[nodiscard]] Span<const std::int32_t> rows(std::int64_t task) const {
    return {order_.data() + cuts_[task], cuts_[task + 1] - cuts_[task]};
  }
  /// Are the task's rows long enough to gain by going through their partners together?
  [[nodiscard]] bool is_batched(std::int64_t task) const { return task < n_batched_; }

 private:
  std::vector<std::int32_t> order_;
  std::vector<std::int64_t> cuts_{0};
  std::int64_t n_batched_ = 0;
};

}  // namespace parlearn::detail
