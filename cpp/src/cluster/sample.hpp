#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "cluster/centers.hpp"
#include "cluster/points.hpp"

namespace parlearn::detail {

/// A copy of some rows, with weights of their own.
class Sample {
 public:
  /// `weights` may be empty.
  Sample(const Points& source, std::vector<std::int32_t> rows, std::vector<double> weights, Run& run);
  Sample(const Sample&) = delete;
  Sample& operator=(const Sample&) = delete;

  [[nodiscard]] const Points& points() const { return *points_; }
  [[nodiscard]] std::int32_t source_row(std::int64_t row) const { return rows_[row]; }

 private:
  FeatureMatrix copy_sparse(const SparseView& source, Run& run);

  std::vector<std::int32_t> rows_;
  std::vector<double> weights_;
  Buffer<float> floats_;
  Buffer<double> doubles_;
  Buffer<std::int64_t> offsets_;
  Buffer<std::int32_t> indices_;
  std::optional<Points> points_;
};

/// Draws samples whose weights make every inertia an unbiased estimate of the whole's.
class Sampler {
 public:
  /// Rows are drawn in proportion to their weights.
  Sampler(const Points& points, Run& run);
  /// Half of the draws follow the rows' costs at these rough centres, so that small, remote clusters are not missed
  /// (Bachem, Lucic and Krause, 2018), and each of the rough clusters gets a share.
  Sampler(const Points& points, const Centers& rough, Run& run);

  /// About `size` rows, and at least one.
  [[nodiscard]] std::unique_ptr<Sample> draw(std::int64_t size, std::uint64_t seed) const;

 private:
  const Points& points_;
  Run& run_;
  Buffer<float> shares_;  ///< They add up to 1.
};

}  // namespace parlearn::detail
