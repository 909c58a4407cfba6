#pragma once
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "neighbors/points.hpp"
#include "neighbors/sketcher.hpp"

namespace parlearn::detail {

/// What the cosine divides by: each dense point's length. Empty for other metrics.
Buffer<double> cosine_lengths(const StoredPoints& points, Run& run);

/// The float64 keys from one query at a time to dense points. Each thread needs its own.
class ExactKeys {
 public:
  ExactKeys(const StoredPoints& points, const Buffer<double>& lengths, const FeatureMatrix& queries);

  void set_query(std::int32_t query);
  /// For the cosine: is the query all zeros, and so at 1 from every point?
  [[nodiscard]] bool has_no_direction() const { return points_.metric == NeighborMetric::kCosine && length_ == 0; }
  /// Fetches the row `next` meanwhile.
  double key_to(std::int32_t row, std::int32_t next);

 private:
  double cosine_key(double dot, std::int32_t row);

  const StoredPoints& points_;
  const Buffer<double>& lengths_;
  DenseReader reader_;
  std::int32_t query_ = -1;
  Buffer<double> values_;
  double length_ = 0;
  Buffer<double> unit_query_;
  Buffer<double> unit_point_;
};

}  // namespace parlearn::detail
