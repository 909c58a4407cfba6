#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/memory.hpp"
#include "recommenders/implicit_feedback/confidence.hpp"

namespace parlearn::detail {

/// Beyond this, the rounding of a float32 score outweighs the pairs that have no event.
inline constexpr double kMaxConfidence = 1e10;

/// The objective of Hu, Koren and Volinsky (2008): the sum over all user-item pairs of c (p - w.h)^2, plus the sum over
/// users and items of penalty * |factors|^2. Here w and h are the user's and item's factors. The preference p is 1 for
/// a like (an event with a value above 0), and otherwise 0. The confidence c is 1 + alpha * strength * recency for an
/// event, and 1 for any other pair.
struct AlsObjective {
  /// Encodes c and p in one float for the kernels: c (at least 1) if p = 1, and 1 - c (at most 0) if p = 0.
  [[nodiscard]] float weight(float value, float recency) const {
    const double extra = alpha * strength(confidence, value) * recency;
    return static_cast<float>(value > 0 ? 1 + extra : -extra);
  }

  /// The multiplier of a row's penalty in frequency-scaled regularisation (Rendle et al., 2022). `total_confidence` is
  /// the sum of c over all the row's pairs, with or without an event.
  [[nodiscard]] double frequency(double total_confidence) const { return std::pow(total_confidence, exponent); }

  /// A row's L2 penalty, capped at 1e30 so that it fits a float.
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
