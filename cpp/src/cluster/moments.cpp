#include "cluster/moments.hpp"

#include <algorithm>

#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

constexpr double kMostWear = 1e6;  // what was added up, over what is left

}  // namespace

void Moments::Totals::add(const Totals& more) {
  count += more.count;
  weight += more.weight;
  squares += more.squares;
  removed_weight += more.removed_weight;
  removed_squares += more.removed_squares;
}

Moments::Moments(std::int64_t n_clusters, std::int64_t cols)
    : cols_(cols),
      stride_((cols + 7) / 8 * 8),
      anchors_(n_clusters * stride_),
      sums_(n_clusters * (stride_ + 2)),
      totals_(n_clusters),
      spreads_(n_clusters) {}

void Moments::clear(std::int64_t cluster) {
  totals_[cluster] = {};
  spreads_[cluster] = 0;
  std::fill_n(&sums_[cluster * stride_], stride_, 0.0);
}

void Moments::measure_spread(std::int64_t cluster) {
  const Totals& totals = totals_[cluster];
  spreads_[cluster] = 0;
  if (!(totals.weight > 0)) return;
  const double* sums = &sums_[cluster * stride_];
  const double share = 1 / totals.weight;
  double shift = 0;
#pragma omp simd simdlen(8) reduction(+ : shift)
  for (std::int64_t col = 0; col < stride_; ++col) shift += sums[col] * (sums[col] * share);
  spreads_[cluster] = std::max(0.0, totals.squares - shift);
}

bool Moments::is_worn(std::int64_t cluster) const {
  const Totals& totals = totals_[cluster];
  return totals.removed_weight > kMostWear * totals.weight ||
         totals.squares + totals.removed_squares > kMostWear * spreads_[cluster];
}

void Moments::mean(std::int64_t cluster, double* values) const {
  const double* anchor = &anchors_[cluster * stride_];
  const double* sums = &sums_[cluster * stride_];
  const double weight = totals_[cluster].weight;
  const std::int64_t cols = cols_;
  // In this form the mean of whole numbers is rounded once, so that their ties fall as they would for plain sums.
#pragma omp simd
  for (std::int64_t col = 0; col < cols; ++col) values[col] = ((anchor[col] * weight) + sums[col]) / weight;
  for (std::int64_t col = 0; col < cols; ++col) values[col] = sums[col] == 0 ? anchor[col] : values[col];
}

double Moments::error(std::int64_t cluster, const double* center) const {
  const double* anchor = &anchors_[cluster * stride_];
  const double* sums = &sums_[cluster * stride_];
  const double share = 1 / totals_[cluster].weight;
  const std::int64_t cols = cols_;
  double squares = 0;
#pragma omp simd simdlen(8) reduction(+ : squares)
  for (std::int64_t col = 0; col < cols; ++col) {
    const double difference = (center[col] - anchor[col]) - (sums[col] * share);
    squares += difference * difference;
  }
  return spreads_[cluster] + (totals_[cluster].weight * squares);
}

void Moments::pool(const Moments& own, Run& run) {
  add_up_ranks(own, run);
  std::vector<std::int64_t> worn;
  std::vector<double> weights;
  for (std::int64_t cluster = 0; cluster < n_clusters(); ++cluster) {
    if (!is_worn(cluster)) continue;
    worn.push_back(cluster);
    weights.push_back(own.totals_[cluster].weight);
  }
  if (worn.empty()) return;

  // A worn cluster takes the anchor of the rank that has most of its weight.
  Ranks& ranks = run.ranks();
  const auto n_worn = static_cast<std::int64_t>(worn.size());
  weights = ranks.allgatherv<double>(weights);
  Buffer<double> fresh(n_worn * stride_);
  for (std::int64_t at = 0; at < n_worn; ++at) {
    int heaviest = 0;
    for (int other = 1; other < ranks.size(); ++other) {
      if (weights[(other * n_worn) + at] > weights[(heaviest * n_worn) + at]) heaviest = other;
    }
    if (heaviest == ranks.rank()) std::copy_n(&own.anchors_[worn[at] * stride_], stride_, &fresh[at * stride_]);
  }
  ranks.sum(fresh.data(), fresh.size());
  for (std::int64_t at = 0; at < n_worn; ++at) std::copy_n(&fresh[at * stride_], stride_, anchor(worn[at]));
  add_up_ranks(own, run);
}

void Moments::add_up_ranks(const Moments& own, Run& run) {
  double* weights = &sums_[n_clusters() * stride_];
  double* squares = weights + n_clusters();
  const auto for_clusters = [&](const auto& visit) {
    run.for_ranges(n_clusters(), grain_for(cols_), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t cluster = begin; cluster < end; ++cluster) visit(cluster);
    });
  };
  for_clusters([&](std::int64_t cluster) {
    const double weight = own.totals_[cluster].weight;
    weights[cluster] = weight;
    squares[cluster] = weight > 0 ? own.error(cluster, anchor(cluster)) : 0;
#pragma omp simd
    for (std::int64_t at = cluster * stride_; at < (cluster + 1) * stride_; ++at) {
      sums_[at] = own.sums_[at] + (weight * (own.anchors_[at] - anchors_[at]));
    }
  });
  run.ranks().sum(sums_.data(), sums_.size());
  for_clusters([&](std::int64_t cluster) {
    totals_[cluster].weight = weights[cluster];
    totals_[cluster].squares = squares[cluster];
    measure_spread(cluster);
  });
}

}  // namespace parlearn::detail
