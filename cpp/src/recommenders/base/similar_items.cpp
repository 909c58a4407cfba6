#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "parlearn/recommender.hpp"
#include "recommenders/base/argument_checks.hpp"
#include "recommenders/base/filtered_lists.hpp"
#include "recommenders/base/list_slots.hpp"

namespace parlearn {
namespace {

void check_sources(Span<const std::int32_t> sources, const IdMap& ids, const std::string& what) {
  detail::check_indices(sources, ids, what + "s");
  if (std::find(sources.begin(), sources.end(), kUnknown) == sources.end()) return;
  throw std::invalid_argument("the " + what + " is unknown to the model, so none is similar to it");
}

}  // namespace

Recommendations Recommender::similar_items(std::int32_t item, std::int64_t n, const RunContext& context) const {
  RecommendOptions options;
  options.n = n;
  return similar_items({&item, 1}, options, context);
}

Recommendations Recommender::similar_items(Span<const std::int32_t> items, const RecommendOptions& options,
                                           const RunContext& context) const {
  detail::Run run(context);
  check_sources(items, item_ids(), "item");
  const auto select = [&](const detail::ListRange& range, detail::Run& range_run) {
    std::vector<std::int32_t> sources;
    std::vector<std::int64_t> lists;
    for (std::int64_t list = 0; list < range.size; ++list) {
      if (items[range.first + list] >= state_->items.ids.size()) continue;
      sources.push_back(items[range.first + list]);
      lists.push_back(list);
    }
    const auto deliver = [&](std::int64_t index, Span<const std::int32_t> similar, RealSpan scores) {
      range.deliver(lists[index], similar, scores);
    };
    if (range.n == 0) return;
    state_->scorer->select_similar(*state_, {detail::Axis::kItems, sources, range.n, range.candidates, deliver},
                                   range_run);
  };
  return detail::filtered_lists(*this, {items.size(), select}, options, run);
}

Recommendations Recommender::similar_users(Span<const std::int32_t> users, std::int64_t n,
                                           const RunContext& context) const {
  detail::Run run(context);
  detail::check_list_length(n, "n");
  check_sources(users, user_ids(), "user");
  if (state_->shard && !state_->shard->gathered) state_->shard->refuse("similar_users", "fit with gather on");
  const std::int64_t width = std::min<std::int64_t>(n, user_ids().size());
  detail::ListSlots slots(users.size(), width, run);
  const auto deliver = [&](std::int64_t list, Span<const std::int32_t> similar, RealSpan scores) {
    for (std::int64_t rank = 0; rank < similar.size(); ++rank) slots.append(list, similar[rank], scores[rank]);
  };
  state_->scorer->select_similar(*state_, {detail::Axis::kUsers, users, width, {}, deliver}, run);
  return std::move(slots).close_gaps(run);
}

}  // namespace parlearn
