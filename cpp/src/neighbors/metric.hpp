#pragma once
// The metrics. Searches rank by a key, which rises with the distance and may be quicker to work out.
#include <cstdint>
#include <string>
#include <vector>

#include "kernels/neighbors_api.hpp"
#include "parlearn/neighbors.hpp"

namespace parlearn::detail {

enum class NeighborMetric : std::uint8_t {
  kEuclidean,
  kManhattan,
  kCosine,
  kChebyshev,
  kMinkowski,
  kHaversine,
  kHamming,
  kJaccard,
  kPrecomputed,
  kExternal
};

/// These three throw std::invalid_argument, naming the option.
NeighborMetric neighbor_metric(const std::string& name);
/// Makes "minkowski" the metric that it equals, if there is one.
NeighborMetric neighbor_metric(const NeighborSearchOptions& options);
void check_minkowski(double p, const std::vector<double>& w);

const char* name_of(NeighborMetric metric);

/// Is a query a row of distances to the points?
inline bool takes_distances(NeighborMetric metric) {
  return metric == NeighborMetric::kPrecomputed || metric == NeighborMetric::kExternal;
}

/// Is the key the distance itself, and made of the absolute differences?
inline bool uses_differences(NeighborMetric metric) {
  return metric == NeighborMetric::kManhattan || metric == NeighborMetric::kChebyshev;
}

const kernels::NormKernels& norm_kernels(NeighborMetric metric);

/// The key is the square of a Euclidean distance, the squared chord for the haversine, and otherwise the distance.
double distance_of(double key, NeighborMetric metric);
/// The largest key whose distance, once rounded, is within the radius.
double largest_key(double radius, NeighborMetric metric);

/// (sum w_j |a_j - b_j|^p)^(1 / p), for a finite p.
class MinkowskiDistance {
 public:
  /// No weights mean ones.
  MinkowskiDistance(double p, std::vector<double> w, std::int64_t cols);

  /// `b` has its values `stride` apart. Throws std::invalid_argument if the distance is beyond float64.
  double operator()(const double* a, const double* b, std::int64_t stride) const;
  [[nodiscard]] kernels::MinkowskiNorm norm() const;

 private:
  [[nodiscard]] double power(double base) const;

  double p_;
  int whole_power_;  // 0 unless p is a small whole number
  std::vector<double> weights_;
  std::vector<double> scales_;  // w^(1 / p)
  double shrink_;
};

}  // namespace parlearn::detail
