#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "cluster/metric.hpp"
#include "core/memory.hpp"
#include "core/run.hpp"
#include "kernels/distance_api.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

using kernels::RowList;

inline std::int64_t row_at(const RowList& list, std::int64_t at) {
  return list.ids != nullptr ? list.ids[at] : list.first + at;
}

inline RowList part_of(const RowList& list, std::int64_t begin, std::int64_t end) {
  return {list.ids != nullptr ? list.ids + begin : nullptr, list.first + begin, std::min(end, list.count) - begin};
}

inline RowList list_of(const std::vector<std::int32_t>& ids) {
  return {ids.data(), 0, static_cast<std::int64_t>(ids.size())};
}

/// A caller's rows and weights, as a metric sees them. Neither is copied. Among ranks, they are this rank's part.
class Points {
 public:
  /// The features must have been checked. Throws std::invalid_argument on bad weights, or a value outside the domain.
  Points(const FeatureMatrix& matrix, CenterMetric metric, RealSpan weights, Run& run);

  [[nodiscard]] const FeatureMatrix& matrix() const { return matrix_; }
  [[nodiscard]] CenterMetric metric() const { return metric_; }
  [[nodiscard]] std::int64_t rows() const { return matrix_.rows(); }
  [[nodiscard]] std::int64_t cols() const { return matrix_.cols(); }
  [[nodiscard]] RowList all() const { return {nullptr, 0, rows()}; }
  /// Null for dense rows.
  [[nodiscard]] const SparseView* sparse() const { return std::get_if<SparseView>(&matrix_.view()); }
  [[nodiscard]] const kernels::DenseRows& dense() const { return dense_; }
  /// The values in an average row, at least 1.
  [[nodiscard]] std::int64_t row_size() const;
  /// Can the float32 tile take these rows?
  [[nodiscard]] bool suits_tile_kernel() const;

  /// A row of zeros, under the cosine metric. It is at right angles to every centre, and moves none.
  [[nodiscard]] bool is_zero_row(std::int64_t row) const { return !zero_rows_.empty() && zero_rows_[row] != 0; }
  [[nodiscard]] double given_weight(std::int64_t row) const { return weights_.empty() ? 1 : weights_[row]; }
  [[nodiscard]] double weight(std::int64_t row) const { return is_zero_row(row) ? 0 : given_weight(row); }
  [[nodiscard]] bool is_weighted() const { return !weights_.empty() || !zero_rows_.empty(); }
  /// Throws std::invalid_argument unless some row, of any rank, can move a centre.
  void require_weight(Run& run) const;
  /// The first row that has weight, or the number of rows.
  [[nodiscard]] std::int64_t first_with_weight() const;

  /// The part of a cost that depends on the row alone: |x|^2, sum x ln x - x, or -sum ln x.
  /// Only for rows whose costs come from a product.
  [[nodiscard]] double constant(std::int64_t row) const {
    return metric_ == CenterMetric::kCosine ? 1 : constants_[row];
  }
  /// What a sparse row's stored values are multiplied by.
  [[nodiscard]] double sparse_factor(std::int64_t row) const {
    if (metric_ != CenterMetric::kCosine) return 1;
    return is_zero_row(row) ? 0 : 1 / std::sqrt(constants_[row]);
  }

  /// Writes all of a row's columns.
  void read(std::int64_t row, double* values) const;
  void read_as_center(std::int64_t row, double* center) const;
  /// sums += weight * row. `scratch` is resized as needed.
  void add(std::int64_t row, double weight, double* sums, std::vector<double>& scratch) const;

 private:
  void check_weights(Run& run) const;
  void find_constants(Run& run);
  void find_zero_rows(Run& run);

  FeatureMatrix matrix_;
  CenterMetric metric_;
  RealSpan weights_;
  kernels::DenseRows dense_{};
  Buffer<double> constants_;
  Buffer<std::uint8_t> zero_rows_;
};

}  // namespace parlearn::detail
