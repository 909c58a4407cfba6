#pragma once
#include <algorithm>

#include "recommenders/base/scorer.hpp"

namespace parlearn::detail {

/// The score of an unknown item: below both `lowest` and 0, and so any popularity, by far more than rounding.
inline double score_below(double lowest) { return (1.01 * std::min(0.0, lowest)) - 1; }

/// Scorer::score, where queries may be cold too. Those get each item's popularity.
void score_pairs(const Scorer& scorer, const RecommenderState& model, const PairRequest& request, Span<double> scores,
                 Run& run);

}  // namespace parlearn::detail
