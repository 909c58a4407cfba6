#pragma once
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "recommend/state.hpp"

namespace parlearn::detail {

/// The item's share of the popularity of all items.
double popularity_share(const RecommenderState& model, std::int32_t item);

/// These items, in falling order of popularity_of. Equally popular ones stay in order.
std::vector<std::int32_t> sort_by_popularity(const RecommenderState& model, Span<const std::int32_t> items, Run& run);

/// The same for all items, kept in the model.
const std::vector<std::int32_t>& items_by_popularity(const RecommenderState& model, Run& run);

/// The first n of `by_popularity` that are not `masked`, with `tie_losers` behind all equally popular items.
/// Both are in ascending order. `popularity` has a value for each item.
std::vector<std::int32_t> most_popular(Span<const std::int32_t> popularity, Span<const std::int32_t> by_popularity,
                                       std::int64_t n, Span<const std::int32_t> masked,
                                       Span<const std::int32_t> tie_losers = {});

}  // namespace parlearn::detail
