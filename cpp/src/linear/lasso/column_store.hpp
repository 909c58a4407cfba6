#pragma once
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "core/memory.hpp"
#include "linalg/data_matrix.hpp"

namespace parlearn::detail {

/// The one copy of the data, by columns and in the caller's type, which all folds and targets share from any thread.
/// Sparse data is transposed at once. A dense column is copied when it first joins a working set.
class ColumnStore {
 public:
  /// The matrix has neither a subset nor a centre.
  ColumnStore(DataMatrix matrix, Run& run);

  [[nodiscard]] const DataMatrix& matrix() const { return matrix_; }
  /// Of sparse data: a row for each feature, with int64s() offsets and int32s() indices.
  [[nodiscard]] const SparseView& sparse_columns() const;

  /// Makes dense_start() valid for these features.
  void fetch(const std::vector<std::int32_t>& features, Run& run);
  /// Where a dense column starts, in values.
  [[nodiscard]] std::int64_t dense_start(std::int32_t feature) const { return starts_[feature]; }
  template <class Real>
  [[nodiscard]] const Real* dense_values() const {
    return static_cast<const Real*>(dense_.get());
  }

 private:
  template <class Real>
  void copy_columns(const std::vector<std::int32_t>& features, Run& run);

  DataMatrix matrix_;
  std::mutex mutex_;
  std::unique_ptr<void, Release> dense_;  // room for every column; pages that no column has reached take no memory
  std::vector<std::int64_t> starts_;      // -1 for a column that has not been copied
  std::int64_t used_ = 0;
};

}  // namespace parlearn::detail
