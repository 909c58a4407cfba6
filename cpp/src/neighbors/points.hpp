#pragma once
#include <cstdint>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

enum class NeighborMetric : std::uint8_t { kEuclidean, kManhattan, kCosine };

/// A model's own copy of its points, with their values unchanged.
struct StoredPoints {
  [[nodiscard]] bool is_sparse() const { return !offsets.empty(); }
  [[nodiscard]] FeatureMatrix view() const;

  NeighborMetric metric = NeighborMetric::kEuclidean;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  Buffer<float> floats;          ///< Dense rows, if every value is a float.
  Buffer<double> doubles;        ///< Other dense rows, or the values of sparse ones.
  Buffer<std::int64_t> offsets;  ///< Of sparse rows.
  Buffer<std::int32_t> indices;  ///< Their columns, which ascend in each row.
};

StoredPoints store_points(const FeatureMatrix& points, NeighborMetric metric, Run& run);

}  // namespace parlearn::detail
