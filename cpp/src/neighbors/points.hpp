#pragma once
#include <cstdint>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "neighbors/metric.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

/// A model's own copy of its points, with their values unchanged.
struct StoredPoints {
  [[nodiscard]] bool is_sparse() const { return !offsets.empty(); }
  [[nodiscard]] FeatureMatrix view() const;

  NeighborMetric metric = NeighborMetric::kEuclidean;
  double p = 2;  ///< With `w`, for the Minkowski distance.
  std::vector<double> w;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Buffer<float> floats;          ///< Dense rows, if every value is a float.
  Buffer<double> doubles;        ///< Other dense rows, or the values of sparse ones.
  Buffer<std::int64_t> offsets;  ///< Of sparse rows.
  Buffer<std::int32_t> indices;  ///< Their columns, which ascend in each row, unless the values are distances.
};

/// Throws std::invalid_argument unless the metric takes points of this width and storage.
void check_layout(NeighborMetric metric, const std::vector<double>& w, const FeatureMatrix& points);
/// As check_features, with all that the metric asks of points, or of queries.
void check_points(const FeatureMatrix& points, const NeighborSearchOptions& options, Run& run);
void check_queries(const FeatureMatrix& queries, const StoredPoints& points, Run& run);

StoredPoints store_points(const FeatureMatrix& points, NeighborMetric metric, Run& run);

}  // namespace parlearn::detail
