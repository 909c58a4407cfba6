#include "recommend/popularity.hpp"

#include <algorithm>
#include <numeric>

#include "recommend/descending_order.hpp"
#include "recommend/likes.hpp"
#include "recommend/scoring.hpp"

namespace parlearn::detail {

double popularity_share(const RecommenderState& model, std::int32_t item) {
  const Buffer<std::int32_t>& likes = model.items.likes;
  const std::int64_t total = model.total_popularity.get(
      [&] { return likes.empty() ? model.n_events : std::accumulate(likes.begin(), likes.end(), std::int64_t{0}); });
  return popularity_of(model.items, item) / static_cast<double>(total);
}

std::vector<std::int32_t> sort_by_popularity(const RecommenderState& model, Span<const std::int32_t> items, Run& run) {
  std::vector<std::uint32_t> counts(items.size());
  std::transform(items.begin(), items.end(), counts.begin(),
                 [&](std::int32_t item) { return popularity_of(model.items, item); });
  return descending_order(items, counts, run);
}

const std::vector<std::int32_t>& items_by_popularity(const RecommenderState& model, Run& run) {
  return model.items_by_popularity.get(
      [&] { return sort_by_popularity(model, all_ids(model.items.factors.rows()), run); });
}

std::vector<std::int32_t> most_popular(Span<const std::int32_t> popularity, Span<const std::int32_t> by_popularity,
                                       std::int64_t n, Span<const std::int32_t> masked,
                                       Span<const std::int32_t> tie_losers) {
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
