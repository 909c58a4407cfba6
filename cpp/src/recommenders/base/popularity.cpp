#include "recommenders/base/popularity.hpp"

#include <numeric>

#include "recommenders/base/descending_order.hpp"
#include "recommenders/base/likes.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kPopularGrain = 1 << 16;  // entries of lists

// The filter's items, in the same order.
const std::vector<std::int32_t>& popular_among(const PopularItems& popular, const ItemFilter& filter, Run& run) {
  return filter.derived(&popular, [&] {
    const Span<const std::int32_t> items = filter.items();
    std::vector<std::uint32_t> keys(items.size());
    std::transform(items.begin(), items.end(), keys.begin(), [&](std::int32_t item) { return popular.keys[item]; });
    return descending_order(items, keys, run);
  });
}

}  // namespace

std::vector<std::int32_t> items_by_likes(const RecommenderState& model, Run& run) {
  const Span<const std::int32_t> likes = popularities(model.items);
  return descending_order(all_ids(likes.size()), std::vector<std::uint32_t>(likes.begin(), likes.end()), run);
}

const PopularItems& popular_items(const RecommenderState& model, Run& run) {
  return model.popular_items.get([&] {
    const Span<const std::int32_t> likes = popularities(model.items);
    PopularItems popular{{likes.begin(), likes.end()}, {likes.begin(), likes.end()}, {}};
    const double total = std::accumulate(popular.shares.begin(), popular.shares.end(), 0.0);
    for (double& share : popular.shares) share /= total;
    if (model.trend && !model.trend->shares.empty()) {
      const Buffer<float>& shares = model.trend->shares;
      popular.shares.assign(shares.begin(), shares.end());
      std::transform(shares.begin(), shares.end(), popular.keys.begin(), ordered_bits);
    }
    popular.order = descending_order(all_ids(likes.size()), popular.keys, run);
    return popular;
  });
}

void select_popular(const RecommenderState& model, const ListRequest& request, Run& run) {
  const PopularItems& popular = popular_items(model, run);
  const Candidates& candidates = request.candidates;
  Span<const std::int32_t> order =
      candidates.among != nullptr ? popular_among(popular, *candidates.among, run) : popular.order;
  std::vector<std::int32_t> allowed;
  if (!candidates.excluded.empty()) {
    // Keep enough items to fill any query's list after its masked items are dropped and its tie losers demoted.
    std::int64_t length = 0;
    for (std::int64_t index = 0; index < request.queries.size; ++index) {
      const UserQuery query = request.queries.at(index);
      length = std::max(length, request.n + query.masked.size() + query.tie_losers.size());
    }
    allowed = most_popular<double>(popular.shares, order, length, candidates.excluded);
    order = allowed;
  }
  const std::int64_t grain = 1 + (kPopularGrain / (request.n + 64));
  run.for_ranges(request.queries.size, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::vector<double> scores;
    for (std::int64_t index = begin; index < end; ++index) {
      const UserQuery query = request.queries.at(index);
      const auto items = most_popular<double>(popular.shares, order, request.n, query.masked, query.tie_losers);
      scores.resize(items.size());
      score_popular(model, items, scores.data(), run);
      request.deliver(index, items, scores);
    }
  });
}

void score_popular(const RecommenderState& model, Span<const std::int32_t> items, double* scores, Run& run) {
  const std::vector<double>& shares = popular_items(model, run).shares;
  std::transform(items.begin(), items.end(), scores, [&](std::int32_t item) { return shares[item]; });
}

}  // namespace parlearn::detail
