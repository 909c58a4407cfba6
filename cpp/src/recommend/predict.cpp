#include "parlearn/recommender.hpp"
#include "recommend/argument_checks.hpp"
#include "recommend/likes.hpp"
#include "recommend/popularity.hpp"
#include "recommend/scoring.hpp"
#include "recommend/wide_dot.hpp"

namespace parlearn {
namespace detail {
namespace {

// What a ranking model's lists are ordered by.
double predict_score(const RecommenderState& model, std::int32_t user, std::int32_t item) {
  if (item == kUnknown) return 0;
  if (is_cold(model, user)) return popularity_share(model, item);
  return wide_dot(model.users.factors.row(user), model.items.factors.row(item), model.items.factors.cols());
}

}  // namespace
}  // namespace detail

std::vector<double> Recommender::predict(Span<const std::int32_t> users, Span<const std::int32_t> items,
                                         const RunContext& context) const {
  detail::Run run(context);
  detail::check_same_length(users.size(), items.size(), "users and items");
  detail::check_indices(users, state_->users, "users");
  detail::check_indices(items, state_->items, "items");
  if (state_->share) state_->share->require_factors(users);
  detail::require_memory(static_cast<double>(users.size()) * sizeof(double), "the predictions");
  const auto predict_pair = detail::predicts_ratings(state_->settings) ? detail::predict_rating : detail::predict_score;
  std::vector<double> predictions(users.size());
  const std::int64_t grain = detail::rows_per_task(state_->items.factors.cols());
  run.for_ranges(users.size(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t pair = begin; pair < end; ++pair) {
      predictions[pair] = predict_pair(*state_, users[pair], items[pair]);
    }
  });
  return predictions;
}

}  // namespace parlearn
