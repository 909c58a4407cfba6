#include "cluster/sample.hpp"

#include <algorithm>
#include <utility>

#include "cluster/nearest.hpp"
#include "core/partial_sums.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kRange = 1 << 14;

template <class Real>
FeatureMatrix copy_dense(MatrixView<const Real> source, const std::vector<std::int32_t>& rows, Buffer<Real>& values,
                         Run& run) {
  const RankRanges rank_ranges = run.ranks().ranges(rows.size());
  const std::int64_t cols = source.cols();
  values = Buffer<Real>(rank_ranges.total() * cols);
  Real* own = values.data() + (rank_ranges.begin(run.ranks().rank()) * cols);
  run.for_ranges(rows.size(), grain_for(cols + 16), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = begin; at < end; ++at) std::copy_n(source.row(rows[at]), cols, own + (at * cols));
  });
  run.ranks().allgatherv_in_place(values.data(), rank_ranges, cols);
  return MatrixView<const Real>(values.data(), rank_ranges.total(), cols);
}

std::int64_t count_ranges(const Points& points) { return (points.rows() + kRange - 1) / kRange; }

template <class Term>
double sum_over_range(const Points& points, std::int64_t range, const Term& term) {
  double total = 0;
  for (std::int64_t row = range * kRange; row < std::min(points.rows(), (range + 1) * kRange); ++row)
    total += term(row);
  return total;
}

}  // namespace

ClusterWeights weigh_clusters(const Points& points, const std::int32_t* labels, const double* costs,
                              std::int64_t n_clusters, Run& run) {
  const auto add_part = [&](std::int64_t begin, std::int64_t end, double* sums, int /*thread*/) {
    double loss = 0;
    for (std::int64_t row = begin * kRange; row < std::min(points.rows(), end * kRange); ++row) {
      sums[labels[row]] += points.weight(row);
      loss += points.weight(row) * costs[row];
    }
    return loss;
  };
  const PartialSums parts(n_clusters, count_ranges(points), [](std::int64_t) { return 4 * kRange; });
  std::vector<double> sums(n_clusters + 1);
  sums.back() = parts.add_up(add_part, sums.data(), run);
  run.ranks().sum(sums.data(), n_clusters + 1);
  return {{sums.begin(), sums.end() - 1}, sums.back()};
}

Sample::Sample(const Points& source, std::vector<std::int32_t> rows, std::vector<double> weights, Run& run,
               SampleScope scope)
    : rows_(std::move(rows)), weights_(std::move(weights)) {
  const auto gather = [&] {
    weights_ = run.ranks().allgatherv<double>(weights_);
    points_.emplace(copy_rows(source, run), source.metric(), weights_, run);
  };
  scope == SampleScope::kAllRows ? gather() : run.ranks().local_scope(gather);
}

FeatureMatrix Sample::copy_rows(const Points& source, Run& run) {
  const FeatureMatrix::View& view = source.matrix().view();
  if (const auto* floats = std::get_if<MatrixView<const float>>(&view)) return copy_dense(*floats, rows_, floats_, run);
  if (source.sparse() != nullptr) return copy_sparse(*source.sparse(), run);
  return copy_dense(std::get<MatrixView<const double>>(view), rows_, doubles_, run);
}

FeatureMatrix Sample::copy_sparse(const SparseView& source, Run& run) {
  Ranks& ranks = run.ranks();
  const auto count = static_cast<std::int64_t>(rows_.size());
  const RankRanges rank_ranges = ranks.ranges(count);
  offsets_ = Buffer<std::int64_t>(rank_ranges.total() + 1);
  std::int64_t* own = &offsets_[rank_ranges.begin(ranks.rank())];
  for (std::int64_t at = 0; at < count; ++at) own[at + 1] = source.offsets[rows_[at] + 1] - source.offsets[rows_[at]];
  ranks.allgatherv_in_place(offsets_.data() + 1, rank_ranges);
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  const RankRanges stored = ranks.ranges(own[count] - own[0]);
  indices_ = Buffer<std::int32_t>(stored.total());
  doubles_ = Buffer<double>(stored.total());
  const std::int64_t row_size = 1 + (stored.total() / (rank_ranges.total() + 1));
  run.for_ranges(count, grain_for(row_size), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = begin; at < end; ++at) {
      std::int64_t from = source.offsets[rows_[at]];
      for (std::int64_t to = own[at]; to < own[at + 1]; ++to, ++from) {
        indices_[to] = static_cast<std::int32_t>(source.indices[from]);
        doubles_[to] = source.values[from];
      }
    }
  });
  ranks.allgatherv_in_place(indices_.data(), stored);
  ranks.allgatherv_in_place(doubles_.data(), stored);
  return SparseView{rank_ranges.total(), source.cols, offsets_, indices_, doubles_};
}

CoresetSampler::CoresetSampler(const Points& points, Run& run)
    : points_(points), run_(run), probabilities_(points.rows()) {
  const double total = run.ranks().sum(run.sum(count_ranges(points), [&](std::int64_t range, int /*thread*/) {
    return sum_over_range(points, range, [&](std::int64_t row) { return points.weight(row); });
  }));
  run.for_ranges(points.rows(), kRange, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row)
      probabilities_[row] = static_cast<float>(points.weight(row) / total);
  });
}

CoresetSampler::CoresetSampler(const Points& points, const Centers& coarse, Run& run)
    : points_(points), run_(run), probabilities_(points.rows()) {
  Buffer<std::int32_t> labels(points.rows());
  Buffer<double> costs(points.rows());
  NearestCenter nearest(points, points.rows(), run);
  nearest.set(coarse);
  nearest.find(points.all(), {labels.data(), costs.data()});

  const ClusterWeights clusters = weigh_clusters(points, labels.data(), costs.data(), coarse.slots(), run);
  const double total = std::accumulate(clusters.weights.begin(), clusters.weights.end(), 0.0);
  run.for_ranges(points.rows(), kRange, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      const double weight = points.weight(row);
      if (weight == 0) continue;
      const double by_cost = clusters.loss > 0 ? weight * costs[row] / clusters.loss : weight / total;
      const double by_cluster = weight / clusters.weights[labels[row]] / static_cast<double>(coarse.slots());
      probabilities_[row] = static_cast<float>((by_cost / 2) + (by_cluster / 4) + (weight / total / 4));
    }
  });
}

std::unique_ptr<Sample> CoresetSampler::draw(std::int64_t size, std::uint64_t seed, SampleScope scope) const {
  const auto probability_of = [&](std::int64_t row) {
    return std::min(1.0, static_cast<double>(size) * probabilities_[row]);
  };
  std::vector<std::int32_t> rows = draw_rows(points_, seed, run_, probability_of);
  if (!run_.ranks().any(!rows.empty())) {
    const float* likeliest = std::max_element(probabilities_.begin(), probabilities_.end());
    if (likeliest != probabilities_.end() && *likeliest > 0) rows.push_back(likeliest - probabilities_.begin());
  }
  // Only the weights' ratios matter, and these stay in range.
  std::vector<double> weights(rows.size());
  for (std::size_t at = 0; at < rows.size(); ++at) weights[at] = points_.weight(rows[at]) / probability_of(rows[at]);
  const double largest = run_.ranks().max(rows.empty() ? 0 : *std::max_element(weights.begin(), weights.end()));
  for (double& weight : weights) weight /= largest;
  return std::make_unique<Sample>(points_, std::move(rows), std::move(weights), run_, scope);
}

}  // namespace parlearn::detail
