#pragma once
#include <cstdint>
#include <string>

#include "core/dense.hpp"
#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

/// The bound on a factor's magnitude, so that a float sum of products of two cannot overflow.
inline constexpr double kLargestFactor = 1e15;

/// Turns a user's or an item's features, in their own units, into factors: (1, features)' weights.
struct Projection {
  [[nodiscard]] std::int64_t n_features() const { return (weights.size() / width) - 1; }
  [[nodiscard]] const double* row(std::int64_t index) const { return weights.data() + (index * width); }

  std::int64_t width = 0;
  Buffer<double> weights;  ///< Row-major, the constant's row first.
  bool by_id = false;      ///< The features are the ids themselves.
};

/// The factors of each row of checked features. Throws std::invalid_argument, with `name`, on one too large to score.
Matrix project(const Projection& projection, const FeatureMatrix& features, const std::string& name, Run& run);

/// to += factor * from
inline void add_scaled(double* to, double factor, const double* from, std::int64_t size) {
  for (std::int64_t at = 0; at < size; ++at) to[at] += factor * from[at];
}

}  // namespace parlearn::detail
