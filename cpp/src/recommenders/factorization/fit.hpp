#pragma once
#include <memory>

#include "core/run.hpp"
#include "parlearn/matrix_factorization.hpp"
#include "recommenders/factor_models/checkpoints.hpp"
#include "recommenders/factor_models/factor_scorer.hpp"

namespace parlearn::detail {

extern const ScorerKind kMatrixFactorizationKind;

/// Collective. With a rank's share of the data, the result has that rank's users and events, and all the items.
RecommenderState fit_factor_model(const Interactions& data, const MatrixFactorizationOptions& options,
                                  const FitExtras& extras, OpenCheckpoints open_checkpoints, Run& run);

std::shared_ptr<Scorer> make_scorer(const MatrixFactorizationOptions& resolved, FactorModel&& learned);

}  // namespace parlearn::detail
