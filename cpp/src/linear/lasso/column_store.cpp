#include "linear/lasso/column_store.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <thread>
#include <utility>

#include "core/dense.hpp"

namespace parlearn::detail {

ColumnStore::ColumnStore(DataMatrix matrix, Run& run) : matrix_(std::move(matrix)) {
  if (!matrix_.is_sparse()) {
    starts_.assign(matrix_.cols(), -1);
  } else if (matrix_.kept_columns() == nullptr) {
    matrix_.keep_columns(run);
  }
}

const SparseView& ColumnStore::sparse_columns() const {
  return std::get<SparseView>(matrix_.kept_columns()->features().view());
}

void ColumnStore::fetch(const std::vector<std::int32_t>& features, Run& run) {
  if (matrix_.is_sparse()) return;
  std::unique_lock lock(mutex_, std::try_to_lock);
  for (constexpr std::chrono::microseconds kNap{50}; !lock.owns_lock(); static_cast<void>(lock.try_lock())) {
    run.check_interrupt();
    std::this_thread::sleep_for(kNap);
  }
  std::vector<std::int32_t> missing;
  std::copy_if(features.begin(), features.end(), std::back_inserter(missing),
               [&](std::int32_t feature) { return starts_[feature] < 0; });
  if (missing.empty()) return;
  matrix_.holds_floats() ? copy_columns<float>(missing, run) : copy_columns<double>(missing, run);
}

template <class Real>
void ColumnStore::copy_columns(const std::vector<std::int32_t>& features, Run& run) {
  constexpr std::int64_t kBlockRows = 64;
  const auto rows = std::get<MatrixView<const Real>>(matrix_.features().view());
  const std::int64_t stride = padded(rows.rows());
  const auto count = static_cast<std::int64_t>(features.size());
  if (!dense_) dense_ = allocate_zeroed(stride * rows.cols(), sizeof(Real));
  Real* const first = static_cast<Real*>(dense_.get()) + used_;
  const std::int64_t grain = kBlockRows * grain_for(kBlockRows * count);
  run.for_ranges(rows.rows(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t block = begin; block < end; block += kBlockRows) {
      const std::int64_t stop = std::min(end, block + kBlockRows);
      for (std::int64_t i = 0; i < count; ++i) {
        for (std::int64_t row = block; row < stop; ++row) first[(i * stride) + row] = rows(row, features[i]);
      }
    }
  });
  for (const std::int32_t feature : features) starts_[feature] = std::exchange(used_, used_ + stride);
}

}  // namespace parlearn::detail
