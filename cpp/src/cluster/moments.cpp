#include "cluster/moments.hpp"

#include <algorithm>

#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

constexpr double kMaxCancellation = 1e6;  // terms over their sum: leaves 10 of float64's 16 digits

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
      origins_(n_clusters * stride_),
      sums_(n_clusters * (stride_ + 2)),
      totals_(n_clusters),
      scatters_(n_clusters) {}

void Moments::clear(std::int64_t cluster) {
  totals_[cluster] = {};
  scatters_[cluster] = 0;
  std::fill_n(&sums_[cluster * stride_], stride_, 0.0);
}

void Moments::update_scatter(std::int64_t cluster) {
  const Totals& totals = totals_[cluster];
  scatters_[cluster] = 0;
  if (!(totals.weight > 0)) return;
  const double* sums = &sums_[cluster * stride_];
  const double share = 1 / totals.weight;
  double shift = 0;
#pragma omp simd simdlen(8) reduction(+ : shift)
  for (std::int64_t col = 0; col < stride_; ++col) shift += sums[col] * (sums[col] * share);
  scatters_[cluster] = std::max(0.0, totals.squares - shift);
}

bool Moments::has_cancellation(std::int64_t cluster) const {
  const Totals& totals = totals_[cluster];
  return totals.removed_weight > kMaxCancellation * totals.weight ||
         totals.squares + totals.removed_squares > kMaxCancellation * scatters_[cluster];
}

void Moments::mean(std::int64_t cluster, double* values) const {
  const double* origin = &origins_[cluster * stride_];
  const double* sums = &sums_[cluster * stride_];
  const double weight = totals_[cluster].weight;
  const std::int64_t cols = cols_;
  // In this form the mean of whole numbers is rounded once, so that their ties fall as they would for plain sums.
#pragma omp simd
  for (std::int64_t col = 0; col < cols; ++col) values[col] = ((origin[col] * weight) + sums[col]) / weight;
  for (std::int64_t col = 0; col < cols; ++col) values[col] = sums[col] == 0 ? origin[col] : values[col];
}

double Moments::error(std::int64_t cluster, const double* center) const {
  const double* origin = &origins_[cluster * stride_];
  const double* sums = &sums_[cluster * stride_];
  const double share = 1 / totals_[cluster].weight;
  const std::int64_t cols = cols_;
  double squares = 0;
#pragma omp simd simdlen(8) reduction(+ : squares)
  for (std::int64_t col = 0; col < cols; ++col) {
    const double difference = (center[col] - origin[col]) - (sums[col] * share);
    squares += difference * difference;
  }
  return scatters_[cluster] + (totals_[cluster].weight * squares);
}

void Moments::allreduce(const Moments& own, Run& run) {
  sum_over_ranks(own, run);
  std::vector<std::int64_t> inexact;
  std::vector<double> weights;
  for (std::int64_t cluster = 0; cluster < n_clusters(); ++cluster) {
    if (!has_cancellation(cluster)) continue;
    inexact.push_back(cluster);
    weights.push_back(own.totals_[cluster].weight);
  }
  if (inexact.empty()) return;

  // A cluster with cancellation takes the origin of the rank that has most of its weight.
  Ranks& ranks = run.ranks();
  const auto n_inexact = static_cast<std::int64_t>(inexact.size());
  weights = ranks.allgatherv<double>(weights);
  Buffer<double> fresh(n_inexact * stride_);
  for (std::int64_t at = 0; at < n_inexact; ++at) {
    int heaviest = 0;
    for (int other = 1; other < ranks.size(); ++other) {
      if (weights[(other * n_inexact) + at] > weights[(heaviest * n_inexact) + at]) heaviest = other;
    }
    if (heaviest == ranks.rank()) std::copy_n(&own.origins_[inexact[at] * stride_], stride_, &fresh[at * stride_]);
  }
  ranks.sum(fresh.data(), fresh.size());
  for (std::int64_t at = 0; at < n_inexact; ++at) std::copy_n(&fresh[at * stride_], stride_, origin(inexact[at]));
  sum_over_ranks(own, run);
}

void Moments::sum_over_ranks(const Moments& own, Run& run) {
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
    squares[cluster] = weight > 0 ? own.error(cluster, origin(cluster)) : 0;
#pragma omp simd
    for (std::int64_t at = cluster * stride_; at < (cluster + 1) * stride_; ++at) {
      sums_[at] = own.sums_[at] + (weight * (own.origins_[at] - origins_[at]));
    }
  });
  run.ranks().sum(sums_.data(), sums_.size());
  for_clusters([&](std::int64_t cluster) {
    totals_[cluster].weight = weights[cluster];
    totals_[cluster].squares = squares[cluster];
    update_scatter(cluster);
  });
}

}  // namespace parlearn::detail
