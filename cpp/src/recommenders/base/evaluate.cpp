#include "parlearn/evaluate.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "recommenders/base/baseline_lists.hpp"
#include "recommenders/base/evaluate_shard.hpp"
#include "recommenders/base/likes.hpp"
#include "recommenders/base/recent_popularity.hpp"
#include "recommenders/base/top_lists.hpp"

namespace parlearn {
namespace detail {
namespace {

RankingAccumulator evaluate_model_lists(const RecommenderState& model, const std::vector<EvaluationUser>& users,
                                        std::int64_t k, Run& run) {
  const std::int64_t n_items = model.items.counts.size();
  RankingAccumulator accumulator(static_cast<std::int64_t>(users.size()), n_items, k);
  const auto query_at = [&](std::int64_t index) {
    const EvaluationUser& user = users[index];
    const std::int32_t* first = user.relevant.begin();
    UserQuery query = known_user(model, user.user);
    query.masked = user.masked;
    query.tie_losers = {first, std::lower_bound(first, user.relevant.end(), n_items) - first};
    return query;
  };
  const auto add = [&](std::int64_t index, Span<const std::int32_t> list, RealSpan /*scores*/) {
    accumulator.add(index, list, users[index].relevant, users[index].is_cold);
  };
  select_lists(model, {{static_cast<std::int64_t>(users.size()), query_at}, std::min(k, n_items), {}, add}, run);
  return accumulator;
}

void add_rating_errors(const RecommenderState& model, const Events& events, const TestData& data,
                       const EvaluateOptions& options, Evaluation& result, Run& run, PerUserMetrics* by_user) {
  RatingEvaluation& all = result.ratings.emplace();
  RatingEvaluation& known = result.known.ratings.emplace();
  RatingEvaluation& cold = result.cold.ratings.emplace();
  const auto add = [&](const char* name, RatingErrors RatingEvaluation::* row, const PredictRating& predict) {
    std::vector<ErrorSums> users = sum_errors(model, predict, events, data, run);
    all.*row = mean_errors(users, UserGroup::kAll, run.ranks());
    known.*row = mean_errors(users, UserGroup::kKnown, run.ranks());
    cold.*row = mean_errors(users, UserGroup::kCold, run.ranks());
    if (by_user != nullptr) by_user->errors[name] = std::move(users);
  };
  const RatingPredictor& ratings = *model.scorer->ratings();
  add("model", &RatingEvaluation::model,
      [&](std::int32_t user, std::int32_t item) { return ratings.rating(model, user, item); });
  if (!options.baselines) return;
  add("mean", &RatingEvaluation::mean, [&](std::int32_t /*user*/, std::int32_t /*item*/) { return model.mean; });
  add("biases", &RatingEvaluation::biases,
      [&](std::int32_t user, std::int32_t item) { return ratings.baseline(model, user, item); });
}

}  // namespace

Evaluation evaluate_rankings(const RecommenderState& training, bool is_shard, const TestData& data,
                             const RankingAccumulator& lists, const EvaluateOptions& options, Run& run,
                             PerUserMetrics* by_user) {
  Ranks& ranks = run.ranks();
  const auto n_users = static_cast<std::int64_t>(data.ranked.size());
  const std::int64_t n_cold =
      std::count_if(data.ranked.begin(), data.ranked.end(), [](const EvaluationUser& user) { return user.is_cold; });
  const std::int64_t n_pairs = training.events ? training.events->size() : 0;
  Evaluation result;
  result.n_events = data.n_events;
  result.unknown_users = data.unknown_users;
  result.unknown_items = data.unknown_items;
  result.seen_pairs = data.seen_pairs;
  result.n_training_pairs = is_shard ? ranks.sum(n_pairs) : n_pairs;
  result.n_ranked_users = ranks.sum(n_users);
  result.cold.n_ranked_users = ranks.sum(n_cold);
  result.known.n_ranked_users = result.n_ranked_users - result.cold.n_ranked_users;

  const auto summarize = [&](const char* name, const RankingAccumulator& accumulator, auto& all, auto& known,
                             auto& cold) {
    all = accumulator.means(ranks);
    known = accumulator.means(ranks, UserGroup::kKnown);
    cold = accumulator.means(ranks, UserGroup::kCold);
    if (by_user != nullptr) by_user->lists[name] = accumulator.users();
  };
  summarize("model", lists, result.ranking, result.known.ranking, result.cold.ranking);
  if (by_user != nullptr) {
    for (const EvaluationUser& user : data.ranked) by_user->ranked_rows.push_back(user.row);
  }
  if (!options.baselines) return result;

  summarize("popularity", evaluate_popular_lists(popularities(training.items), data.ranked, options.k, run),
            result.popularity, result.known.popularity, result.cold.popularity);
  const auto choose = [&] { return choose_recent_popularity(training, options, run); };
  if (const std::optional<RecentPopularity> recent = is_shard ? choose() : ranks.local_scope(choose)) {
    result.recent_window = recent->window;
    summarize("recent_popularity", evaluate_popular_lists(recent->scores, data.ranked, options.k, run),
              result.recent_popularity, result.known.recent_popularity, result.cold.recent_popularity);
  }
  return result;
}

Evaluation evaluate_shard(const RecommenderState& model, const Interactions& test, const EvaluateOptions& options,
                          Run& run, PerUserMetrics* by_user) {
  const TestData data(model, test, options, run);
  const RankingAccumulator lists = evaluate_model_lists(model, data.ranked, options.k, run);
  Evaluation result = evaluate_rankings(model, model.shard.has_value(), data, lists, options, run, by_user);
  if (model.predicts_ratings) add_rating_errors(model, test.events, data, options, result, run, by_user);
  return result;
}

}  // namespace detail

Evaluation evaluate(const Recommender& model, const Interactions& test, const EvaluateOptions& options,
                    const RunContext& context) {
  const detail::RecommenderState& state = detail::RecommenderAccess::state(model);
  if (state.shard) state.shard->refuse("evaluate", "evaluate on all ranks together, with the communicator");
  detail::Run run(context);
  return detail::evaluate_shard(state, test, options, run);
}

}  // namespace parlearn
