#include "neighbors/metric.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "kernels/dispatch.hpp"
#include "support/option_checks.hpp"
#include "support/value_limits.hpp"

namespace parlearn::detail {
namespace {

constexpr std::array<Choice<NeighborMetric>, 13> kMetrics{{{"euclidean", NeighborMetric::kEuclidean},
                                                           {"l2", NeighborMetric::kEuclidean},
                                                           {"manhattan", NeighborMetric::kManhattan},
                                                           {"l1", NeighborMetric::kManhattan},
                                                           {"cityblock", NeighborMetric::kManhattan},
                                                           {"cosine", NeighborMetric::kCosine},
                                                           {"chebyshev", NeighborMetric::kChebyshev},
                                                           {"minkowski", NeighborMetric::kMinkowski},
                                                           {"haversine", NeighborMetric::kHaversine},
                                                           {"hamming", NeighborMetric::kHamming},
                                                           {"jaccard", NeighborMetric::kJaccard},
                                                           {"precomputed", NeighborMetric::kPrecomputed},
                                                           {"external", NeighborMetric::kExternal}}};

}  // namespace

NeighborMetric neighbor_metric(const std::string& name) { return choose("metric", kMetrics, name); }

NeighborMetric neighbor_metric(const NeighborSearchOptions& options) {
  const NeighborMetric metric = neighbor_metric(options.metric);
  if (metric != NeighborMetric::kMinkowski) {
    if (!options.w.empty()) throw std::invalid_argument("w is only for the metric 'minkowski'");
    return metric;
  }
  if (options.w.empty()) {
    if (options.p == 1) return NeighborMetric::kManhattan;
    if (options.p == 2) return NeighborMetric::kEuclidean;
    if (options.p == HUGE_VAL) return NeighborMetric::kChebyshev;
  }
  check_minkowski(options.p, options.w);
  return metric;
}

void check_minkowski(double p, const std::vector<double>& w) {
  check_positive("p", p);
  if (!std::all_of(w.begin(), w.end(), [](double weight) { return weight >= 0 && weight <= kMaxValue; })) {
    throw std::invalid_argument("the weights w must be from 0 to 1e30");
  }
}

const char* name_of(NeighborMetric metric) { return name_in(kMetrics, metric); }

const kernels::NormKernels& norm_kernels(NeighborMetric metric) {
  const kernels::NeighborKernels& all = *kernels::active().neighbors;
  if (metric == NeighborMetric::kChebyshev) return all.largest;
  return metric == NeighborMetric::kManhattan ? all.absolute : all.squared;
}

double distance_of(double key, NeighborMetric metric) {
  if (metric == NeighborMetric::kHaversine) return 2 * std::asin(std::min(1.0, std::sqrt(key) / 2));
  return metric == NeighborMetric::kEuclidean ? std::sqrt(key) : key;
}

double largest_key(double radius, NeighborMetric metric) {
  if (metric != NeighborMetric::kEuclidean && metric != NeighborMetric::kHaversine) {
    return std::min(radius, std::numeric_limits<double>::max());
  }
  // Doubles that are not negative are ordered as their bits are, so the key is found bit by bit.
  std::uint64_t bits = 0;
  double key = 0;
  for (std::uint64_t bit = std::uint64_t{1} << 62U; bit != 0; bit /= 2) {
    const std::uint64_t more = bits | bit;
    double trial = 0;
    std::memcpy(&trial, &more, sizeof trial);
    if (!std::isfinite(trial) || distance_of(trial, metric) > radius) continue;
    bits = more;
    key = trial;
  }
  return key;
}

MinkowskiDistance::MinkowskiDistance(double p, std::vector<double> w, std::int64_t cols)
    : p_(p), whole_power_(p <= 8 && p == std::floor(p) ? static_cast<int>(p) : 0), weights_(std::move(w)) {
  weights_.resize(cols, 1);
  for (const double weight : weights_) scales_.push_back(std::min(std::pow(weight, 1 / p), 1e200));
  // In the exponent: the kernel's logarithm of a ratio is off by 1e-4, and that of the sum by 1e-4 and its rounding.
  shrink_ = std::exp2(-2e-4 - ((2e-4 + (static_cast<double>(cols) * 0x1p-23)) / p));
}

kernels::MinkowskiNorm MinkowskiDistance::norm() const {
  // A larger power only lowers the distance, and beyond 1e30 it changes nothing.
  return {scales_.data(), static_cast<std::int64_t>(scales_.size()), static_cast<float>(std::clamp(p_, 1e-30, 1e30)),
          shrink_};
}

double MinkowskiDistance::power(double base) const {
  if (whole_power_ == 0) return std::pow(base, p_);
  double product = base;
  for (int factor = 1; factor < whole_power_; ++factor) product *= base;
  return product;
}

double MinkowskiDistance::operator()(const double* a, const double* b, std::int64_t stride) const {
  const auto cols = static_cast<std::int64_t>(weights_.size());
  const auto gap = [&](std::int64_t col) { return std::abs(a[col] - b[col * stride]); };
  double sum = 0;
  for (std::int64_t col = 0; col < cols; ++col) sum += weights_[col] * power(gap(col));
  double unit = 1;
  if (!std::isfinite(sum) || sum < 1e-250) {
    // The powers left float64's range. Those of the gaps over the largest gap cannot.
    unit = 0;
    for (std::int64_t col = 0; col < cols; ++col) unit = std::max(unit, scales_[col] * gap(col));
    if (unit == 0) return 0;
    sum = 0;
    for (std::int64_t col = 0; col < cols; ++col) sum += power(scales_[col] * gap(col) / unit);
  }
  const double distance = unit * std::pow(sum, 1 / p_);
  if (!std::isfinite(distance)) throw std::invalid_argument("p is so small that the distances overflow; raise it");
  return distance;
}

}  // namespace parlearn::detail
