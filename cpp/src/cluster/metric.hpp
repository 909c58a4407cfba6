#pragma once
#include <array>
#include <cstdint>
#include <string>

#include "support/option_checks.hpp"

namespace parlearn::detail {

/// Inside the solvers, a cosine cost is the squared distance between unit vectors: twice 1 - cos.
enum class CenterMetric : std::uint8_t { kEuclidean, kCosine, kManhattan, kKl, kItakuraSaito };

inline constexpr std::array<Choice<CenterMetric>, 5> kCenterMetrics{{{"euclidean", CenterMetric::kEuclidean},
                                                                     {"cosine", CenterMetric::kCosine},
                                                                     {"manhattan", CenterMetric::kManhattan},
                                                                     {"kl", CenterMetric::kKl},
                                                                     {"itakura_saito", CenterMetric::kItakuraSaito}}};

/// No entry of a KL centre is smaller, since a zero would put rows infinitely far.
inline constexpr double kKlFloor = 1e-30;
/// No Itakura-Saito value is smaller, so that ratios stay finite.
inline constexpr double kItakuraSaitoFloor = 1e-100;

inline CenterMetric center_metric(const std::string& name) { return choose("metric", kCenterMetrics, name); }

inline bool is_squared_distance(CenterMetric metric) {
  return metric == CenterMetric::kEuclidean || metric == CenterMetric::kCosine;
}

/// What a solver's cost is multiplied by before a user sees it.
inline double cost_scale(CenterMetric metric) { return metric == CenterMetric::kCosine ? 0.5 : 1; }

/// Brings a mean or a row into the centres' domain: length 1 for cosine, the floor for KL.
/// Returns the length that it divided by, which is 0 for a cosine centre with no direction.
double project_center(CenterMetric metric, double* center, std::int64_t cols);

double squared_distance(const double* left, const double* right, std::int64_t cols);

}  // namespace parlearn::detail
