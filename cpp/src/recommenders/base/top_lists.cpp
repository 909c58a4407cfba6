#include "recommenders/base/top_lists.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "recommenders/base/filtered_lists.hpp"
#include "recommenders/base/pair_scores.hpp"
#include "recommenders/base/popularity.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kQueryGrain = 1 << 14;

// The same request for some of its queries.
ListRequest part_of(const ListRequest& request, const std::vector<std::int64_t>& part) {
  return {{static_cast<std::int64_t>(part.size()), [&](std::int64_t index) { return request.queries.at(part[index]); }},
          request.n,
          request.candidates,
          [&](std::int64_t index, Span<const std::int32_t> items, RealSpan scores) {
            request.deliver(part[index], items, scores);
          }};
}

// Cold lists are trending. The scorer explains its own items in the others.
void explain_lists(const RecommenderState& model, const QueryBatch& queries, Recommendations& lists, Run& run) {
  lists.reasons.assign(lists.items.size(), Reason::kNone);
  lists.because.assign(lists.items.size(), kUnknown);
  std::vector<std::int64_t> warm;
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int32_t> items;
  for (std::int64_t list = 0; list < queries.size; ++list) {
    for (std::int64_t place = lists.offsets[list]; place < lists.offsets[list + 1]; ++place) {
      if (lists.items[place] >= model.items.ids.size()) break;
      lists.reasons[place] = Reason::kTrending;
      if (lists.cold[list] == 0) items.push_back(lists.items[place]);
    }
    if (static_cast<std::int64_t>(items.size()) == offsets.back()) continue;
    warm.push_back(list);
    offsets.push_back(static_cast<std::int64_t>(items.size()));
  }
  if (warm.empty()) return;
  const QueryBatch asked{static_cast<std::int64_t>(warm.size()), [&](std::int64_t index) {
                           UserQuery query = queries.at(warm[index]);
                           query.masked = {};
                           return query;
                         }};
  std::vector<Explanation> explanations(items.size());
  model.scorer->explain(model, {asked, offsets, items}, explanations, run);
  for (std::int64_t index = 0; index < asked.size; ++index) {
    for (std::int64_t at = offsets[index], place = lists.offsets[warm[index]]; at < offsets[index + 1]; ++at, ++place) {
      lists.reasons[place] = explanations[at].reason;
      lists.because[place] = explanations[at].because;
    }
  }
}

}  // namespace

std::vector<std::uint8_t> select_lists(const RecommenderState& model, const ListRequest& request, Run& run) {
  std::vector<std::uint8_t> is_cold(request.queries.size);
  run.for_ranges(request.queries.size, kQueryGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t index = begin; index < end; ++index) {
      is_cold[index] = model.scorer->is_cold(model, request.queries.at(index)) ? 1 : 0;
    }
  });
  if (request.n == 0) return is_cold;
  std::vector<std::int64_t> cold;
  std::vector<std::int64_t> warm;
  for (std::int64_t index = 0; index < request.queries.size; ++index)
    (is_cold[index] != 0 ? cold : warm).push_back(index);
  if (!cold.empty()) select_popular(model, part_of(request, cold), run);
  if (!warm.empty()) model.scorer->select(model, cold.empty() ? request : part_of(request, warm), run);
  return is_cold;
}

double unknown_item_score(const RecommenderState& model, const UserQuery& query, Run& run) {
  const RatingPredictor* ratings = model.scorer->ratings();
  if (ratings == nullptr) return score_below(model.scorer->lowest_score(model, run));
  return model.scorer->is_cold(model, query) ? 0 : ratings->rating(model, query.user, kUnknown);
}

Recommendations top_lists(const Recommender& model, const QueryBatch& queries, const RecommendOptions& options,
                          Run& run) {
  const RecommenderState& state = RecommenderAccess::state(model);
  std::vector<std::uint8_t> cold(queries.size);
  const auto select = [&](const ListRange& range, Run& range_run) {
    const QueryBatch masked{range.size, [&](std::int64_t index) {
                              UserQuery query = queries.at(range.first + index);
                              query.masked = options.exclude_seen ? query.events.items : Span<const std::int32_t>();
                              return query;
                            }};
    const auto are_cold = select_lists(state, {masked, range.n, range.candidates, range.deliver}, range_run);
    std::copy(are_cold.begin(), are_cold.end(), cold.begin() + range.first);
  };
  const auto unscored = [&](std::int64_t list, std::int32_t item, Run& list_run) -> std::optional<double> {
    const UserQuery query = queries.at(list);
    if (options.exclude_seen && contains(query.masked, item)) return std::nullopt;
    return unknown_item_score(state, query, list_run);
  };
  Recommendations lists = filtered_lists(model, {queries.size, select, unscored}, options, run);
  lists.cold = std::move(cold);
  if (options.explain) explain_lists(state, queries, lists, run);
  return lists;
}

}  // namespace parlearn::detail
