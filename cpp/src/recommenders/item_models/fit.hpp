#pragma once
#include "core/run.hpp"
#include "recommenders/base/state.hpp"
#include "recommenders/item_models/fields.hpp"

namespace parlearn::detail {

RecommenderState fit_recommender(const Interactions& data, const ItemKnnOptions& options, const FitExtras& extras,
                                 Run& run);
RecommenderState fit_recommender(const Interactions& data, const EaseOptions& options, const FitExtras& extras,
                                 Run& run);

}  // namespace parlearn::detail
