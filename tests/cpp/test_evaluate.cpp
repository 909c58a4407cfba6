#include <cmath>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "check.hpp"
#include "hand_built_model.hpp"
#include "parlearn/evaluate.hpp"

namespace parlearn::test {
namespace {

using detail::RecommenderAccess;
using detail::RecommenderState;
using Values = std::vector<double>;

Evaluation evaluate_pairs(const Recommender& model, const Indices& users, const Indices& items, std::int64_t k,
                          const Values& values = {}, int n_jobs = 1) {
  return evaluate(model, {{users, items, values}, {}, {}}, {k, std::nullopt}, on_threads(n_jobs));
}

Values figures(const RankingMetrics& metrics) {
  return {metrics.precision, metrics.recall, metrics.ndcg, metrics.map, metrics.coverage};
}

Values figures(const Evaluation& result) {
  const RatingEvaluation ratings = result.ratings.value_or(RatingEvaluation{});
  return {ratings.model.rmse, ratings.model.mae,   ratings.mean.rmse,
          ratings.mean.mae,   ratings.biases.rmse, ratings.biases.mae};
}

void check_figures(const Values& actual, const Values& expected) {
  for (std::size_t index = 0; index < expected.size(); ++index) CHECK_NEAR(actual[index], expected[index], 1e-12);
}

// The textbook definitions, over lists from a full sort by score(user, item).
template <class Score>
Values plain_metrics(const std::vector<Indices>& seen, const std::vector<Indices>& relevant, std::int32_t n_items,
                     int k, const Score& score) {
  Values sums(4);
  std::set<std::int32_t> listed;
  double n_users = 0;
  for (std::int32_t user = 0; user < static_cast<std::int32_t>(seen.size()); ++user) {
    const auto n_relevant = static_cast<int>(relevant[user].size());
    if (n_relevant == 0) continue;
    n_users += 1;
    const Indices list =
        plain_best(n_items, k, [&](std::int32_t item) { return score(user, item); }, seen[user], relevant[user]);
    listed.insert(list.begin(), list.end());
    double ideal = 0;
    for (int rank = 1; rank <= std::min(k, n_relevant); ++rank) ideal += 1 / std::log2(rank + 1);
    double hits = 0;
    for (int rank = 1; rank <= k; ++rank) {
      if (!has(relevant[user], list[rank - 1])) continue;
      hits += 1;
      sums[0] += 1.0 / k;
      sums[1] += 1.0 / n_relevant;
      sums[2] += 1 / std::log2(rank + 1) / ideal;
      sums[3] += hits / rank / std::min(k, n_relevant);
    }
  }
  for (double& sum : sums) sum /= n_users;
  sums.push_back(static_cast<double>(listed.size()) / n_items);
  return sums;
}

TEST(evaluate_matches_the_definitions_on_any_number_of_threads) {
  constexpr std::int32_t kUsers = 2003;
  constexpr std::int32_t kItems = 71;
  const std::vector<Indices> seen = random_histories(kUsers, kItems, 1);
  const std::vector<Indices> held_out = random_histories(kUsers, kItems + 5, 2);
  const Recommender model = RecommenderAccess::publish(random_state(seen, kItems, 3));
  Indices users;
  Indices items;
  Values values;
  std::vector<Indices> relevant(kUsers);
  std::int64_t seen_pairs = 0;
  for (std::int32_t user = 0; user < kUsers; ++user) {
    for (const std::int32_t item : held_out[user]) {
      users.push_back(user);
      items.push_back(item);
      values.push_back(((user + item) % 5) - 1);
      if (values.back() > 0 && !has(seen[user], item)) relevant[user].push_back(item);
      seen_pairs += has(seen[user], item) ? 1 : 0;
    }
  }
  const auto popularity = [&](std::int32_t /*user*/, std::int32_t item) -> double {
    return RecommenderAccess::state(model).items.counts[item];
  };
  const auto score = [&](std::int32_t user, std::int32_t item) {
    return seen[user].empty() ? popularity(user, item) : plain_score(model, user, item);
  };

  const Evaluation serial = evaluate_pairs(model, users, items, 7, values);
  check_figures(figures(serial.ranking), plain_metrics(seen, relevant, kItems, 7, score));
  check_figures(figures(serial.popularity), plain_metrics(seen, relevant, kItems, 7, popularity));
  CHECK(serial.seen_pairs == seen_pairs);
  CHECK(serial.unknown_items == 5);
  for (const int n_jobs : {2, 3, 16, 64}) {
    const Evaluation parallel = evaluate_pairs(model, users, items, 7, values, n_jobs);
    CHECK(figures(parallel) == figures(serial));
    CHECK(figures(parallel.ranking) == figures(serial.ranking));
    CHECK(figures(parallel.popularity) == figures(serial.popularity));
  }
}

TEST(evaluate_gives_rating_errors_beside_their_baselines) {
  RecommenderState state = blank_state({{0}, {1}}, 2, 1);
  learned(state).users.biases[0] = 1;
  learned(state).users.baseline_biases[0] = 9;
  const Recommender model = RecommenderAccess::publish(std::move(state));
  // The model predicts 4 and 3, the mean 3 and 3, and the biases 5 (clipped) and 3.
  check_figures(figures(evaluate_pairs(model, {0, 7}, {1, 1}, 1, {5, 1})),
                {std::sqrt(2.5), 1.5, 2, 2, std::sqrt(2), 1});
}

TEST(evaluate_divides_precision_by_k) {
  const Recommender model = RecommenderAccess::publish(blank_state({{0}, {1, 2, 3, 4, 5}}, 6, 2));
  const RankingMetrics metrics = evaluate_pairs(model, {0}, {1}, 5).ranking;
  CHECK(metrics.precision == 0.2);
  CHECK(metrics.recall == 1);
  CHECK(evaluate_pairs(model, {0}, {1}, std::int64_t{1} << 62).ranking.precision == 0x1p-62);
}

TEST(evaluate_does_not_take_an_empty_slot_for_item_0) {
  const Recommender model = RecommenderAccess::publish(blank_state({{1}}, 2, 2));
  const Evaluation result = evaluate_pairs(model, {0}, {0}, 5);
  check_figures(figures(result.ranking), {0.2, 1, 1, 1});
  check_figures(figures(result.popularity), {0.2, 1, 1, 1});
}

TEST(evaluate_counts_a_repeat_only_if_seen_items_are_ranked) {
  const Recommender model = RecommenderAccess::publish(blank_state({{0, 1}}, 3, 2));
  const Indices zero{0};
  const Interactions test{{zero, zero, {}}, {}, {}};
  const Evaluation result = evaluate(model, test);
  CHECK(result.seen_pairs == 1 && result.n_ranked_users == 0);
  CHECK(evaluate(model, test, {5, std::nullopt, false}).known.ranking.recall == 1);
}

TEST(evaluate_lists_scores_known_and_cold_users_beside_recent_popularity) {
  // Item 0 sold first, and item 1 since.
  const Indices users{0, 1, 2, 3, 4, 5, 6, 7, 8};
  const Indices items{0, 0, 0, 0, 0, 1, 1, 1, 1};
  const Values times{1, 2, 3, 4, 5, 6, 7, 8, 8};
  const Events events{users, items, {}};
  const Interactions train{events, {}, {}, {events, {TimeKind::kNumbers, {}, times}}};
  const Indices test_users{0, 1, 9};
  const Indices test_items{1, 1, 1};
  const Indices listed_users{0, 0, 1, 1};
  const Indices listed_items{1, 0, 1, 7};
  const Values ranks{2, 1, 9, 3};
  const Evaluation result =
      evaluate_lists({{listed_users, listed_items, ranks}, {}, {}}, train, {{test_users, test_items, {}}, {}, {}});
  CHECK(result.known.ranking.mrr == 0.75 && result.known.ranking.standard_errors.mrr == 0.25);
  CHECK(result.ranking.mrr == 0.5 && result.cold.unlisted_users == 1);
  CHECK(result.cold.popularity.mrr == 0.5);
  CHECK(result.cold.recent_popularity.value_or(RankingMetrics{}).mrr == 1);
  CHECK(result.recent_window.value_or(TimeWindow{}).end == 8);
}

TEST(evaluate_never_lets_a_tie_favour_the_test_item) {
  std::vector<Indices> seen(50);
  for (std::int32_t user = 0; user < 50; ++user) seen[user] = {user};
  const Recommender model = RecommenderAccess::publish(blank_state(seen, 50, 2));
  const Evaluation result = evaluate_pairs(model, {0, 1, 2, 99}, {1, 0, 49, 0}, 1);
  CHECK(result.n_ranked_users == 4);
  CHECK(result.ranking.recall == 0);
  CHECK(result.popularity.recall == 0);
}

TEST(evaluate_translates_ids_and_counts_unknown_ones) {
  using Names = std::vector<std::string>;
  RecommenderState state = blank_state({{0}, {1}, {}}, 3, 1);
  state.users.ids = IdMap(Names{"a", "b", "idle"});
  state.items.ids = IdMap(std::vector<std::int64_t>{10, 20, 30});
  learned(state).items.biases[1] = 1;
  const Recommender model = RecommenderAccess::publish(std::move(state));
  const Indices users{3, 3, 0, 2};
  const Indices items{0, 1, 1, 1};
  const Values values{4, 4, 0, 0};
  Interactions test{
      {users, items, values}, IdMap(Names{"new", "unused", "idle", "a"}), IdMap(std::vector<std::int64_t>{20, 40, 50})};
  const Evaluation result = evaluate(model, test, {1, std::nullopt});
  CHECK(result.n_events == 4 && result.n_ranked_users == 1 && result.unknown_users == 2 && result.unknown_items == 1);
  check_figures(figures(result.ranking), {1, 0.5, 1, 1, 1.0 / 3});
  test.user_ids = {};
  CHECK_THROWS(std::invalid_argument, "user ids are integers, but the model's are text", evaluate(model, test));
}

TEST(evaluate_takes_relevance_from_min_value) {
  const Recommender model = RecommenderAccess::publish(blank_state({{0}, {1}}, 3, 1));
  const Indices users{0, 1};
  const Indices items{2, 2};
  const std::vector<float> values{0.7F, 0.6F};
  const Interactions test{{users, items, values}, {}, {}};
  CHECK(evaluate(model, test).n_ranked_users == 2);
  CHECK(evaluate(model, test, {10, 0.7}).n_ranked_users == 1);
  CHECK(std::isnan(evaluate(model, test, {10, 0.8}).ranking.ndcg));
  CHECK_THROWS(std::invalid_argument, "min_value", evaluate(model, test, {10, std::nan("")}));
}

TEST(evaluate_refuses_bad_input) {
  const Recommender model = RecommenderAccess::publish(blank_state({{0}}, 2, 1));
  CHECK_THROWS(std::invalid_argument, "k must be", evaluate_pairs(model, {0}, {1}, 0));
  CHECK_THROWS(std::invalid_argument, "no events", evaluate_pairs(model, {}, {}, 1));
  CHECK_THROWS(std::invalid_argument, "more than once", evaluate_pairs(model, {0, 0}, {1, 1}, 1));
  CHECK_THROWS(std::invalid_argument, "finite", evaluate_pairs(model, {0}, {1}, 1, {std::nan("")}));
  CHECK_THROWS(std::invalid_argument, "user index", evaluate_pairs(model, {kUnknown}, {1}, 1));
  RecommenderState state = blank_state({{0}}, 2, 1);
  state.events.reset();
  const Recommender without_events = RecommenderAccess::publish(std::move(state));
  CHECK_THROWS(std::invalid_argument, "training events", evaluate_pairs(without_events, {0}, {1}, 1));
}

}  // namespace
}  // namespace parlearn::test
