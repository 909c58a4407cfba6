#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/memory.hpp"
#include "recommenders/implicit_feedback/confidence.hpp"

namespace parlearn::detail {

/// Beyond this, the rounding of a float32 score outweighs the pairs that have no event.
inline constexpr double kMaxConfidence = 1e10;

/// sum over all pairs of c (p - w.h)^2 + sum over users and items of penalty * |factors|^2
struct AlsObjective {
  /// An event as the kernels take it: for a like c, otherwise 1 - c.
  [[nodiscard]] float weight(float value, float recency) const {
    const double extra = alpha * strength(confidence, value) * recency;
    return static_cast<float>(value > 0 ? 1 + extra : -extra);
  }

  /// A row's frequency, from the sum of c over all its pairs, with or without an event.
  [[nodiscard]] double frequency(double total_confidence) const { return std::pow(total_confidence, exponent); }

  /// It is capped where it is as good as infinite, so that it fits a float.
  [[nodiscard]] double penalty(double frequency) const { return std::min(regularization * frequency, 1e30); }

  /// Throws std::invalid_argument if this value's confidence is above kMaxConfidence.
  void check_value(float value) const;

  double regularization;
  double exponent;
  double alpha;
  Confidence confidence;
};

/// c - 1, from AlsObjective::weight.
inline double extra_confidence(double weight) { return weight > 0 ? weight - 1 : -weight; }

}  // namespace parlearn::detail
