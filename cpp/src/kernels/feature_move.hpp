#pragma once

namespace parlearn::kernels {
namespace {

struct FeatureMove {
  float best;
  float change;
  float decrease;  ///< Twice that of the objective.
};

// With h the partners' coordinates, the best w is (sum r h + w sum h^2) / (penalty + sum h^2).
inline FeatureMove feature_move(float old, float residual_dot, float square, float penalty, bool nonnegative) {
  const float numerator = residual_dot + (old * square);
  const float curvature = penalty + square;
  float best = curvature > 0 ? numerator / curvature : 0;
  if (nonnegative && best < 0) best = 0;
  const float change = best - old;
  return {best, change, change * ((2 * numerator) - (curvature * (old + best)))};
}

}  // namespace
}  // namespace parlearn::kernels
