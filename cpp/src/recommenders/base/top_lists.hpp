#pragma once
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "parlearn/recommender.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// Scorer::select, where queries may be cold too. Those get popular items. Returns 1 for each of them.
std::vector<std::uint8_t> select_lists(const RecommenderState& model, const ListRequest& request, Run& run);

/// A list for each query. With exclude_seen, the items of its events are masked, as are any unscored items that it
/// comes with in `masked`. Throws std::invalid_argument on bad options.
Recommendations top_lists(const Recommender& model, const QueryBatch& queries, const RecommendOptions& options,
                          Run& run);

/// The score in a list of an item that the scorer does not know.
double unknown_item_score(const RecommenderState& model, const UserQuery& query, Run& run);

}  // namespace parlearn::detail
