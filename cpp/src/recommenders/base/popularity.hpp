#pragma once
// Lists by popularity, for cold users. An item's "share" is its fraction of all likes, decayed if there is a trend.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// All items by falling popularity_of, which takes no account of time. Equally popular ones stay in order.
std::vector<std::int32_t> items_by_likes(const RecommenderState& model, Run& run);

/// By the trend if there is one, and otherwise by popularity_of. It is kept in the model.
const PopularItems& popular_items(const RecommenderState& model, Run& run);

/// As Scorer::select, by the items' shares. It reads only the queries' masks and tie losers.
void select_popular(const RecommenderState& model, const ListRequest& request, Run& run);

/// Each item's share.
void score_popular(const RecommenderState& model, Span<const std::int32_t> items, double* scores, Run& run);

/// The first n of `by_popularity` that are not `masked`, with `tie_losers` behind all equally popular items.
/// `masked` and `tie_losers` are in ascending order. `popularity` has a value for each item.
template <class Score>
std::vector<std::int32_t> most_popular(Span<const Score> popularity, Span<const std::int32_t> by_popularity,
                                       std::int64_t n, Span<const std::int32_t> masked,
                                       Span<const std::int32_t> tie_losers = {}) {
  // Once there are n winners, no later item can beat them.
  std::vector<std::int32_t> winners;
  std::vector<std::int32_t> losers;
  for (const std::int32_t item : by_popularity) {
    if (static_cast<std::int64_t>(winners.size()) == n) break;
    if (!contains(masked, item)) (contains(tie_losers, item) ? losers : winners).push_back(item);
  }
  std::vector<std::int32_t> list(winners.size() + losers.size());
  std::merge(winners.begin(), winners.end(), losers.begin(), losers.end(), list.begin(),
             [&](std::int32_t left, std::int32_t right) { return popularity[left] > popularity[right]; });
  list.resize(std::min(n, static_cast<std::int64_t>(list.size())));
  return list;
}

}  // namespace parlearn::detail
