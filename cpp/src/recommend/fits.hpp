#pragma once
// The recommenders' fits, within a caller's Run. Under several ranks they are collective, and take a rank's share of
// the data, as TrainingData describes it. The result then has that rank's users and events, and all the items.
#include "core/run.hpp"
#include "recommend/model_settings.hpp"

namespace parlearn::detail {

Recommender fit_recommender(const Interactions& data, const MatrixFactorizationOptions& options,
                            const FitExtras& extras, Run& run);
Recommender fit_recommender(const Interactions& data, const ImplicitAlsOptions& options, const FitExtras& extras,
                            Run& run);
Recommender fit_recommender(const Interactions& data, const RoBiRankOptions& options, const FitExtras& extras,
                            Run& run);

}  // namespace parlearn::detail
