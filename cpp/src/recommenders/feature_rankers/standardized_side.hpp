#pragma once
#include <cstdint>
#include <vector>

#include "core/dense.hpp"
#include "core/run.hpp"
#include "recommenders/feature_rankers/projection.hpp"
#include "recommenders/feature_rankers/standardized_rows.hpp"

namespace parlearn::detail {

/// The users' or the items' features as a matrix Z, which is never formed: a constant column, then the features centred
/// and scaled. Only the rows that take part in training are measured; the others are 0.
class StandardizedSide {
 public:
  /// `trained_rows` is not empty.
  StandardizedSide(const FeatureMatrix& features, std::vector<std::int32_t> trained_rows, double constant, Run& run);

  [[nodiscard]] std::int64_t rows() const { return n_rows_; }
  [[nodiscard]] std::int64_t cols() const { return static_cast<std::int64_t>(shifts_.size()); }
  [[nodiscard]] bool varies() const { return scales_.varies(); }
  [[nodiscard]] double mean_square(std::int64_t col) const {
    return col == 0 ? shifts_[0] : scales_.variances[col - 1];
  }

  /// Z weights. All these matrices of doubles are row-major, with `width` columns.
  [[nodiscard]] Matrix multiply(const double* weights, std::int64_t width, Run& run) const;
  /// gradient = Z' slopes
  void multiply_transposed(const double* slopes, std::int64_t width, double* gradient, Run& run) const;
  /// What multiply does, for any row in the features' own units.
  [[nodiscard]] Projection projection(const double* weights, std::int64_t width) const;

 private:
  std::int64_t n_rows_;
  RowGroups trained_;  ///< One group.
  ColumnScales scales_;
  StandardizedRows stored_;
  std::vector<double> shifts_;  ///< Z's row is the stored one plus these.
};

}  // namespace parlearn::detail
