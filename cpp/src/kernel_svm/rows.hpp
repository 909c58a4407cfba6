#pragma once
// The working copy of the rows: centred where the kernel allows it, and dense or sparse as suits their values.
#include <cstdint>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "kernels/kernel_svm_api.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail::kernel_svm {

using Ids = Span<const std::int32_t>;

/// 0 to count - 1.
std::vector<std::int32_t> first_ids(std::int64_t count);

/// How rows are copied. It depends on their values alone, so dense and sparse input give the same bits.
struct RowLayout {
  bool is_sparse = false;
  /// The centre's nonzero entries. It is the median of a sample, which an outlier cannot move, and which is 0 in a
  /// column that mostly is.
  std::vector<std::int32_t> center_columns;
  std::vector<double> center_values;
};

/// Only the RBF and linear kernels get a centre. It leaves the first unchanged, and the second but for its intercept.
RowLayout choose_layout(const FeatureMatrix& features, kernels::KernelKind kind);

/// The variance of all the entries, zeros included.
double entry_variance(const FeatureMatrix& features, Run& run);

template <class Real>
struct WorkingRows {
  WorkingRows(const FeatureMatrix& features, Ids ids, const RowLayout& layout, Run& run);

  [[nodiscard]] std::int64_t size() const { return norms.size(); }
  [[nodiscard]] bool is_sparse() const { return !offsets.empty(); }

  /// Calls visit(column, value) for each stored value.
  template <class Visit>
  void for_each(std::int64_t row, const Visit& visit) const {
    if (is_sparse()) {
      for (std::int64_t at = offsets[row]; at < offsets[row + 1]; ++at) visit(columns[at], values[at]);
    } else {
      const Real* own = values.data() + (row * n_features);
      for (std::int64_t col = 0; col < n_features; ++col) visit(col, own[col]);
    }
  }

  /// From the differences, so it does not cancel. Both have the same layout.
  [[nodiscard]] double squared_distance(std::int64_t row, const WorkingRows& others, std::int64_t other) const;

  std::int64_t n_features;
  Buffer<std::int64_t> offsets;  ///< Empty if dense.
  Buffer<std::int32_t> columns;
  Buffer<Real> values;
  Buffer<Real> norms;  ///< Squared.
  double largest_norm = 0;
};

}  // namespace parlearn::detail::kernel_svm
