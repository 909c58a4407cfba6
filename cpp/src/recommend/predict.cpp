#include "parlearn/recommender.hpp"
#include "recommend/argument_checks.hpp"
#include "recommend/scoring.hpp"
#include "recommend/wide_dot.hpp"

namespace parlearn {

std::vector<double> Recommender::predict(Span<const std::int32_t> users, Span<const std::int32_t> items,
                                         const RunContext& context) const {
  detail::Run run(context);
  detail::check_same_length(users.size(), items.size(), "users and items");
  detail::check_indices(users, state_->users, "users");
  detail::check_indices(items, state_->items, "items");
  detail::require_memory(static_cast<double>(users.size()) * sizeof(double), "the predictions");
  std::vector<double> ratings(users.size());
  const std::int64_t grain = detail::rows_per_task(state_->items.factors.cols());
  run.for_ranges(users.size(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t pair = begin; pair < end; ++pair) {
      ratings[pair] = detail::predict_rating(*state_, users[pair], items[pair]);
    }
  });
  return ratings;
}

}  // namespace parlearn
