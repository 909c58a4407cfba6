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

/// Collective: takes each of this rank's rows with chance_of(row).
template <class Chance>
std::vector<std::int32_t> draw_rows(const Points& points, std::uint64_t seed, Run& run, const Chance& chance_of) {
  constexpr std::int64_t kGrain = 1 << 14;
  const std::int64_t first_row = run.ranks().exclusive_scan(points.rows());
  std::vector<std::vector<std::int32_t>> drawn((points.rows() / kGrain) + 1);
  run.for_ranges(points.rows(), kGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Random random(seed, Stream::kSeeding, first_row + begin + 1);
    for (std::int64_t row = begin; row < end; ++row) {
      if (random.uniform() < chance_of(row)) drawn[begin / kGrain].push_back(static_cast<std::int32_t>(row));
    }
  });
  std::vector<std::int32_t> rows;
  for (const auto& part : drawn) rows.insert(rows.end(), part.begin(), part.end());
  return rows;
}

/// Among ranks: does each keep its own rows of a sample, or get those of all, in the order of the ranks?
enum class Holding : std::uint8_t { kOwnRows, kAllRows };

/// A copy of some rows, with weights of their own.
class Sample {
 public:
  /// `weights` may be empty, on every rank alike.
  Sample(const Points& source, std::vector<std::int32_t> rows, std::vector<double> weights, Run& run,
         Holding holding = Holding::kOwnRows);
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
class Sampler {
 public:
  /// Rows are drawn in proportion to their weights.
  Sampler(const Points& points, Run& run);
  /// Half of the draws follow the rows' costs at these rough centres, so that small, remote clusters are not missed
  /// (Bachem, Lucic and Krause, 2018), and each of the rough clusters gets a share.
  Sampler(const Points& points, const Centers& rough, Run& run);

  /// About `size` rows, and at least one, over all ranks.
  [[nodiscard]] std::unique_ptr<Sample> draw(std::int64_t size, std::uint64_t seed,
                                             Holding holding = Holding::kOwnRows) const;

 private:
  const Points& points_;
  Run& run_;
  Buffer<float> shares_;  ///< They add up to 1, over all ranks.
};

}  // namespace parlearn::detail
