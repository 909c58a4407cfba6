#pragma once
#include <memory>

#include "core/run.hpp"
#include "parlearn/implicit_als.hpp"
#include "recommenders/factor_models/checkpoints.hpp"
#include "recommenders/factor_models/factor_scorer.hpp"

namespace parlearn::detail {

extern const ScorerKind kImplicitAlsKind;

/// Collective. With a rank's share of the data, the result has that rank's users and events, and all the items.
RecommenderState fit_factor_model(const Interactions& data, const ImplicitAlsOptions& options, const FitExtras& extras,
                                  OpenCheckpoints open_checkpoints, Run& run);

std::shared_ptr<Scorer> make_scorer(const ImplicitAlsOptions& resolved, FactorModel&& learned);

}  // namespace parlearn::detail
