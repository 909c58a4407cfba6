#pragma once
#include <memory>

#include "core/run.hpp"
#include "parlearn/implicit_als.hpp"
#include "recommenders/factor_models/factor_scorer.hpp"

namespace parlearn::detail {

extern const ScorerKind kImplicitAlsKind;

/// Collective. With a rank's share of the data, the result has that rank's users and events, and all the items.
RecommenderState fit_recommender(const Interactions& data, const ImplicitAlsOptions& options, const FitExtras& extras,
                                 Run& run);

std::shared_ptr<Scorer> make_scorer(const ImplicitAlsOptions& settled, FactorModel&& learned);

}  // namespace parlearn::detail
