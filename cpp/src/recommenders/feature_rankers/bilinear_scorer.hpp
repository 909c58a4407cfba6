#pragma once
#include <memory>

#include "recommenders/feature_rankers/state.hpp"

namespace parlearn::detail {

/// The known rows as a recommender. Its items' counts are their likes, and a user's features count as one like.
Recommender as_recommender(std::shared_ptr<const BilinearForm> form, KnownRows&& known);

}  // namespace parlearn::detail
