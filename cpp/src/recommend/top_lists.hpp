#pragma once
#include <cstdint>
#include <functional>

#include "core/run.hpp"
#include "parlearn/recommender.hpp"
#include "recommend/state.hpp"

namespace parlearn::detail {

/// Throws std::invalid_argument on a bad n, or an index out of range.
void check_options(const RecommenderState& model, const RecommendOptions& options);

/// Scorer::select, where queries may be cold too. Those get popular items. Returns 1 for each of them.
std::vector<std::uint8_t> select_lists(const RecommenderState& model, const ListRequest& request, Run& run);

/// A list for each query, under checked options. With exclude_seen, the items of its events are masked.
Recommendations top_lists(const RecommenderState& model, const QueryBatch& queries, const RecommendOptions& options,
                          Run& run);

/// Gathers the `count` lists, of at most `width`, that select(deliver) delivers. None is marked cold.
Recommendations collect_lists(std::int64_t count, std::int64_t width,
                              const std::function<void(const DeliverList&)>& select, Run& run);

}  // namespace parlearn::detail
