#include <array>
#include <stdexcept>

#include "parlearn/recommender.hpp"
#include "recommenders/base/argument_checks.hpp"
#include "recommenders/base/given_histories.hpp"
#include "recommenders/base/top_lists.hpp"
#include "support/message.hpp"

namespace parlearn {

Recommendations Recommender::recommend(Span<const std::int32_t> users, const RecommendOptions& options,
                                       const RunContext& context) const {
  const detail::RecommenderState& model = *state_;
  detail::Run run(context);
  detail::check_indices(users, model.users.ids, "users");
  detail::check_users_can_be_scored(model, users);
  if (options.exclude_seen && !model.events && model.scorer->event_use() != detail::EventUse::kRequired) {
    throw detail::OptionError(
        "leaving out seen items needs the training events, but the model was saved without them; ask again with " +
        detail::option("exclude_seen", false, "exclude_seen off"));
  }
  if (model.shard && (options.exclude_seen || options.explain)) model.shard->require_events(users);
  const auto query_at = [&](std::int64_t index) { return detail::known_user(model, users[index]); };
  return detail::top_lists(*this, {users.size(), query_at}, options, run);
}

Recommendations Recommender::recommend_for(Span<const std::int32_t> items, RealSpan values,
                                           const RecommendOptions& options, const RunContext& context) const {
  const std::array<std::int64_t, 2> offsets{0, items.size()};
  return recommend_for_each(Histories{offsets, items, values}, options, context);
}

Recommendations Recommender::recommend_for_each(const Histories& histories, const RecommendOptions& options,
                                                const RunContext& context) const {
  detail::Run run(context);
  return detail::top_lists(*this, detail::GivenHistories(*state_, item_ids(), histories, run).queries(), options, run);
}

Recommendations Recommender::recommend_for_each(const Interactions& histories, const RecommendOptions& options,
                                                const RunContext& context) const {
  detail::Run run(context);
  return detail::top_lists(*this, detail::GivenHistories(*state_, item_ids(), histories, run).queries(), options, run);
}

}  // namespace parlearn
