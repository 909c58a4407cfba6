#pragma once
#include <cstdint>
#include <vector>

#include "core/dense.hpp"
#include "core/run.hpp"
#include "distance/frame.hpp"
#include "neighbors/points.hpp"

namespace parlearn::detail {

/// Gives chosen rows of any matrix to the distance kernels. Each thread needs its own.
class DenseReader {
 public:
  struct Rows {
    kernels::DenseRows rows;
    kernels::RowList list;
  };

  explicit DenseReader(const FeatureMatrix& matrix) : matrix_(matrix) {}
  /// The result lasts until the next call.
  Rows read(Span<const std::int32_t> ids, bool unit);

 private:
  const FeatureMatrix& matrix_;
  std::vector<double> filled_;
};

/// Maps rows to float32 sketches that are no further apart than the rows are, but for a scale and a known rounding.
/// A row is scaled to length 1 for the cosine, shifted, clamped, and projected on the basis if there is one.
class Sketcher {
 public:
  Sketcher(const StoredPoints& points, Matrix basis);

  [[nodiscard]] bool projects() const { return basis_.cols() > 0; }
  [[nodiscard]] std::int64_t width() const { return projects() ? basis_.cols() : cols_; }

  struct Sketches {
    Matrix rows;
    Buffer<float> norms;  ///< Squared, before the projection.
  };
  [[nodiscard]] Sketches sketch(const FeatureMatrix& matrix, Span<const std::int32_t> ids, Run& run) const;
  /// The same, into zeroed rows of padded(width()).
  void sketch(const FeatureMatrix& matrix, Span<const std::int32_t> ids, float* out, float* norms, Run& run) const;
  /// Its first steps, up to the projection, into zeroed rows of the matrix's padded width.
  void shift(const FeatureMatrix& matrix, Span<const std::int32_t> ids, float* out, float* norms) const;

  /// If a query with this norm is within `key` of a point, their sketches' key is within the result, which is finite.
  [[nodiscard]] float exact_limit(double key, float norm) const { return limit(key, norm, key_error_); }
  /// The same for a key of the sketches that is itself summed in float32.
  [[nodiscard]] float limit(double key, float norm) const { return limit(key, norm, sum_error_); }

 private:
  [[nodiscard]] float limit(double key, float norm, double margin) const;

  NeighborMetric metric_;
  std::int64_t cols_;
  Frame frame_;
  Matrix basis_;
  double error_;        // a sketch is off by at most this share of the shifted row's length,
  double least_error_;  // plus this
  double sum_error_;    // rounding moves a sum over the columns by at most this factor,
  double key_error_;    // and a float64 key, once rounded to float32, by this one
};

}  // namespace parlearn::detail
