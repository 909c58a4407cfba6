#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "cluster/centers.hpp"
#include "cluster/points.hpp"
#include "ranks/ranks.hpp"
#include "support/random.hpp"

namespace parlearn::detail {

struct ClusterWeights {
  std::vector<double> weights;
  double loss = 0;  ///< The weighted sum of all the costs.
};

/// Collective: adds up the rows of all ranks, given a label and a cost for each.
ClusterWeights weigh_clusters(const Points& points, const std::int32_t* labels, const double* costs,
                              std::int64_t n_clusters, Run& run);

/// Collective: takes each of this rank's rows with probability_of(row).
template <class Probability>
std::vector<std::int32_t> draw_rows(const Points& points, std::uint64_t seed, Run& run,
                                    const Probability& probability_of) {
  constexpr std::int64_t kGrain = 1 << 14;
  const std::int64_t first_row = run.ranks().exclusive_scan(points.rows());
  std::vector<std::vector<std::int32_t>> drawn((points.rows() / kGrain) + 1);
  run.for_ranges(points.rows(), kGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Random random(seed, Stream::kSeeding, first_row + begin + 1);
    for (std::int64_t row = begin; row < end; ++row) {
      if (random.uniform() < probability_of(row)) drawn[begin / kGrain].push_back(static_cast<std::int32_t>(row));
    }
  });
  std::vector<std::int32_t> rows;
  for (const auto& part : drawn) rows.insert(rows.end(), part.begin(), part.end());
  return rows;
}

/// Whether each rank keeps only its own rows of a sample, or gathers those of all ranks, in rank order.
enum class SampleScope : std::uint8_t { kOwnRows, kAllRows };

/// A copy of some rows, with weights of their own.
class Sample {
 public:
  /// `weights` may be empty, on every rank alike.
  Sample(const Points& source, std::vector<std::int32_t> rows, std::vector<double> weights, Run& run,
         SampleScope scope = SampleScope::kOwnRows);
  Sample(const Sample&) = delete;
  Sample& operator=(const Sample&) = delete;

  [[nodiscard]] const Points& points() const { return *points_; }
  /// Only for a sample of its own rows.
  [[nodiscard]] std::int32_t source_row(std::int64_t row) const { return rows_[row]; }

 private:
  FeatureMatrix copy_rows(const Points& source, Run& run);
  FeatureMatrix copy_sparse(const SparseView& source, Run& run);

  std::vector<std::int32_t> rows_;
  std::vector<double> weights_;
  Buffer<float> floats_;
  Buffer<double> doubles_;
  Buffer<std::int64_t> offsets_;
  Buffer<std::int32_t> indices_;
  std::optional<Points> points_;
};

/// Draws samples whose weights make every inertia an unbiased estimate of the whole's. Among ranks, it is collective.
class CoresetSampler {
 public:
  /// Rows are drawn in proportion to their weights.
  CoresetSampler(const Points& points, Run& run);
  /// Half of the draws follow the rows' costs at these coarse centres, so that small, remote clusters are not missed
  /// (Bachem, Lucic and Krause, 2018), and each of the coarse clusters gets a share.
  CoresetSampler(const Points& points, const Centers& coarse, Run& run);

  /// About `size` rows, and at least one, over all ranks.
  [[nodiscard]] std::unique_ptr<Sample> draw(std::int64_t size, std::uint64_t seed,
                                             SampleScope scope = SampleScope::kOwnRows) const;

 private:
  const Points& points_;
  Run& run_;
  Buffer<float> probabilities_;  ///< They add up to 1, over all ranks.
};

}  // namespace parlearn::detail
