#pragma once
#include <memory>

#include "ranking/features/state.hpp"

namespace parlearn::detail {

/// The catalogue as a recommender. Its items' counts are their likes, and a user's features count as one like.
Recommender as_recommender(std::shared_ptr<const BilinearForm> form, Catalogue&& known);

}  // namespace parlearn::detail
