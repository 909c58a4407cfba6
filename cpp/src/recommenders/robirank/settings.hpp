#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "parlearn/robirank.hpp"
#include "recommenders/implicit_feedback/confidence.hpp"

namespace parlearn::detail {

/// The passes of a run that neither max_iter nor validation data decides.
inline constexpr int kUsualRoBiRankPasses = 30;

/// Throws std::invalid_argument, naming the option at fault.
void check_options(const RoBiRankOptions& options);

/// Gives the open options, regularization aside, the values that they have without a search.
RoBiRankOptions with_fixed_values(RoBiRankOptions options);

inline Confidence confidence_of(const RoBiRankOptions& settled) {
  return choose("confidence", kConfidences, settled.confidence.value());
}

/// A row's penalty divided by its number of anchors.
inline float shrink_of(const RoBiRankOptions& settled, std::int64_t n_anchors) {
  constexpr double kCrushing = 1e9;  // already forces a zero
  const double count = std::max<double>(1, static_cast<double>(n_anchors));
  const double shrink = settled.regularization.value() * std::pow(count, settled.regularization_exponent.value() - 1);
  return static_cast<float>(std::min(kCrushing, shrink));
}

}  // namespace parlearn::detail
