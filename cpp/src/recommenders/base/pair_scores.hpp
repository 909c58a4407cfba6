#pragma once
#include <algorithm>

#include "recommenders/base/scorer.hpp"

namespace parlearn::detail {

/// What an unknown item gets. It is also below any popularity, by a margin far beyond rounding.
inline double score_below(double lowest) { return (1.01 * std::min(0.0, lowest)) - 1; }

/// Scorer::score, where queries may be cold too. Those get each item's popularity.
void score_pairs(const Scorer& scorer, const RecommenderState& model, const PairRequest& request, Span<double> scores,
                 Run& run);

}  // namespace parlearn::detail
