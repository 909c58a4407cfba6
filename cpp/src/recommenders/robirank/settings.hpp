#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "parlearn/robirank.hpp"
#include "recommenders/implicit_feedback/confidence.hpp"

namespace parlearn::detail {

/// The passes of a run that neither max_iter nor validation data decides.
inline constexpr int kDefaultRoBiRankPasses = 30;

/// Throws std::invalid_argument, naming the option at fault.
void check_options(const RoBiRankOptions& options);

/// Gives the unset options, regularization aside, the values that they have without a search.
RoBiRankOptions with_default_values(RoBiRankOptions options);

inline Confidence confidence_of(const RoBiRankOptions& resolved) {
  return choose("confidence", kConfidences, resolved.confidence.value());
}

/// A row's penalty divided by its number of targets.
inline float weight_decay_of(const RoBiRankOptions& resolved, std::int64_t n_targets) {
  constexpr double kMaxPenalty = 1e9;  // already forces a zero
  const double count = std::max<double>(1, static_cast<double>(n_targets));
  const double weight_decay =
      resolved.regularization.value() * std::pow(count, resolved.regularization_exponent.value() - 1);
  return static_cast<float>(std::min(kMaxPenalty, weight_decay));
}

}  // namespace parlearn::detail
