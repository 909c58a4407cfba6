#pragma once
// The entry points of the factor models' fits, which give each solver its checkpoint file.
#include "core/run.hpp"
#include "parlearn/implicit_als.hpp"
#include "parlearn/matrix_factorization.hpp"
#include "parlearn/robirank.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// Collective. With a rank's share of the data, the result has that rank's users and events, and all the items.
RecommenderState fit_recommender(const Interactions& data, const MatrixFactorizationOptions& options,
                                 const FitExtras& extras, Run& run);
RecommenderState fit_recommender(const Interactions& data, const ImplicitAlsOptions& options, const FitExtras& extras,
                                 Run& run);
RecommenderState fit_recommender(const Interactions& data, const RoBiRankOptions& options, const FitExtras& extras,
                                 Run& run);

}  // namespace parlearn::detail
