#include "cluster/sample.hpp"

#include <algorithm>
#include <utility>

#include "cluster/nearest.hpp"
#include "core/partial_sums.hpp"
#include "core/random.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kRange = 1 << 14;

template <class Real>
FeatureMatrix copy_dense(MatrixView<const Real> source, const std::vector<std::int32_t>& rows, Buffer<Real>& values,
                         Run& run) {
  const auto count = static_cast<std::int64_t>(rows.size());
  const std::int64_t cols = source.cols();
  values = Buffer<Real>(count * cols);
  run.for_ranges(count, grain_for(cols + 16), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = begin; at < end; ++at) std::copy_n(source.row(rows[at]), cols, &values[at * cols]);
  });
  return MatrixView<const Real>(values.data(), count, cols);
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

Sample::Sample(const Points& source, std::vector<std::int32_t> rows, std::vector<double> weights, Run& run)
    : rows_(std::move(rows)), weights_(std::move(weights)) {
  const FeatureMatrix::View& view = source.matrix().view();
  FeatureMatrix copy;
  if (const auto* floats = std::get_if<MatrixView<const float>>(&view)) {
    copy = copy_dense(*floats, rows_, floats_, run);
  } else if (const auto* doubles = std::get_if<MatrixView<const double>>(&view)) {
    copy = copy_dense(*doubles, rows_, doubles_, run);
  } else {
    copy = copy_sparse(*source.sparse(), run);
  }
  points_.emplace(copy, source.metric(), weights_, run);
}

FeatureMatrix Sample::copy_sparse(const SparseView& source, Run& run) {
  const auto count = static_cast<std::int64_t>(rows_.size());
  offsets_ = Buffer<std::int64_t>(count + 1);
  for (std::int64_t at = 0; at < count; ++at) {
    offsets_[at + 1] = offsets_[at] + source.offsets[rows_[at] + 1] - source.offsets[rows_[at]];
  }
  indices_ = Buffer<std::int32_t>(offsets_[count]);
  doubles_ = Buffer<double>(offsets_[count]);
  run.for_ranges(count, grain_for(1 + (offsets_[count] / (count + 1))), [&](std::int64_t begin, std::int64_t end, int) {
    for (std::int64_t at = begin; at < end; ++at) {
      std::int64_t from = source.offsets[rows_[at]];
      for (std::int64_t to = offsets_[at]; to < offsets_[at + 1]; ++to, ++from) {
        indices_[to] = static_cast<std::int32_t>(source.indices[from]);
        doubles_[to] = source.values[from];
      }
    }
  });
  return SparseView{count, source.cols, offsets_, indices_, doubles_};
}

Sampler::Sampler(const Points& points, Run& run) : points_(points), run_(run), shares_(points.rows()) {
  const double total = run.sum(count_ranges(points), [&](std::int64_t range, int /*thread*/) {
    return sum_over_range(points, range, [&](std::int64_t row) { return points.weight(row); });
  });
  run.for_ranges(points.rows(), kRange, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) shares_[row] = static_cast<float>(points.weight(row) / total);
  });
}

Sampler::Sampler(const Points& points, const Centers& rough, Run& run)
    : points_(points), run_(run), shares_(points.rows()) {
  Buffer<std::int32_t> labels(points.rows());
  Buffer<double> costs(points.rows());
  Nearest nearest(points, points.rows(), run);
  nearest.set(rough);
  nearest.find(points.all(), {labels.data(), costs.data()});

  std::vector<double> cluster_weights(rough.slots());
  const auto add_part = [&](std::int64_t begin, std::int64_t end, double* sums, int /*thread*/) {
    double loss = 0;
    for (std::int64_t row = begin * kRange; row < std::min(points.rows(), end * kRange); ++row) {
      sums[labels[row]] += points.weight(row);
      loss += points.weight(row) * costs[row];
    }
    return loss;
  };
  const PartialSums parts(rough.slots(), count_ranges(points), [](std::int64_t) { return 4 * kRange; });
  const double loss = parts.add_up(add_part, cluster_weights.data(), run);
  const double total = std::accumulate(cluster_weights.begin(), cluster_weights.end(), 0.0);
  run.for_ranges(points.rows(), kRange, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      const double weight = points.weight(row);
      if (weight == 0) continue;
      const double by_cost = loss > 0 ? weight * costs[row] / loss : weight / total;
      const double by_cluster = weight / cluster_weights[labels[row]] / static_cast<double>(rough.slots());
      shares_[row] = static_cast<float>((by_cost / 2) + (by_cluster / 4) + (weight / total / 4));
    }
  });
}

std::unique_ptr<Sample> Sampler::draw(std::int64_t size, std::uint64_t seed) const {
  const auto chance_of = [&](std::int64_t row) { return std::min(1.0, static_cast<double>(size) * shares_[row]); };
  std::vector<std::vector<std::int32_t>> drawn(count_ranges(points_));
  run_.for_ranges(points_.rows(), kRange, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Random random(seed, Stream::kSeeding, begin + 1);
    for (std::int64_t row = begin; row < end; ++row) {
      if (random.uniform() < chance_of(row)) drawn[begin / kRange].push_back(static_cast<std::int32_t>(row));
    }
  });
  std::vector<std::int32_t> rows;
  for (const auto& part : drawn) rows.insert(rows.end(), part.begin(), part.end());
  if (rows.empty()) rows.push_back(std::max_element(shares_.begin(), shares_.end()) - shares_.begin());
  // Only the weights' ratios matter, and these stay in range.
  std::vector<double> weights(rows.size());
  for (std::size_t at = 0; at < rows.size(); ++at) weights[at] = points_.weight(rows[at]) / chance_of(rows[at]);
  const double largest = *std::max_element(weights.begin(), weights.end());
  for (double& weight : weights) weight /= largest;
  return std::make_unique<Sample>(points_, std::move(rows), std::move(weights), run_);
}

}  // namespace parlearn::detail
