#include <stdexcept>

#include "core/message.hpp"
#include "parlearn/recommender.hpp"
#include "recommend/argument_checks.hpp"
#include "recommend/likes.hpp"
#include "recommend/scoring.hpp"
#include "recommend/top_lists.hpp"

namespace parlearn {

Recommendations Recommender::recommend(Span<const std::int32_t> users, const RecommendOptions& options,
                                       const RunContext& context) const {
  const detail::RecommenderState& model = *state_;
  detail::Run run(context);
  detail::check_indices(users, model.users, "users");
  detail::check_options(model, options);
  if (options.exclude_seen && !model.events) {
    throw detail::OptionError(
        "leaving out seen items needs the training events, but the model was saved without them; ask again with " +
        detail::option("exclude_seen", false, "exclude_seen off"));
  }
  if (model.share) model.share->require_factors(users);
  if (model.share && options.exclude_seen) model.share->require_events(users);
  const auto taste_of = [&](std::int64_t list) {
    const std::int32_t user = users[list];
    detail::Taste taste;
    if (!detail::is_cold(model, user)) taste = {model.users.factors.row(user), model.users.biases[user], {}};
    if (options.exclude_seen && user != kUnknown) taste.masked = detail::row_indices(*model.events, user);
    return taste;
  };
  return detail::top_lists(model, users.size(), taste_of, options, run);
}

}  // namespace parlearn
