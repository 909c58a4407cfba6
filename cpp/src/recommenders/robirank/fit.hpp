#pragma once
#include <memory>

#include "core/run.hpp"
#include "parlearn/robirank.hpp"
#include "recommenders/factor_models/factor_scorer.hpp"

namespace parlearn::detail {

extern const ScorerKind kRoBiRankKind;

/// Collective. With a rank's share of the data, the result has that rank's users and events, and all the items.
RecommenderState fit_recommender(const Interactions& data, const RoBiRankOptions& options, const FitExtras& extras,
                                 Run& run);

std::shared_ptr<Scorer> make_scorer(const RoBiRankOptions& settled, FactorModel&& learned);

}  // namespace parlearn::detail
