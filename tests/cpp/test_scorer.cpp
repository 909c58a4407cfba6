// The parts of the scorer interface that the Recommender's own methods do not reach.
#include <array>
#include <cmath>
#include <thread>
#include <utility>

#include "check.hpp"
#include "hand_built_model.hpp"
#include "parlearn/popularity.hpp"
#include "recommenders/base/list_slots.hpp"
#include "recommenders/base/top_lists.hpp"

namespace parlearn::test {
namespace {

constexpr std::int32_t kScorerUsers = 40;
constexpr std::int32_t kScorerItems = 90;

detail::RecommenderState state_with_prior(bool predicts_ratings) {
  detail::RecommenderState state = random_state(random_histories(kScorerUsers, kScorerItems, 2), kScorerItems, 5);
  state.predicts_ratings = predicts_ratings;
  detail::Buffer<float>& prior = learned(state).item_prior = detail::Buffer<float>(kScorerItems);
  for (std::int32_t item = 0; item < kScorerItems; ++item) prior[item] = static_cast<float>(item % 7) / 4;
  return state;
}

template <class Select>
Recommendations delivered_lists(std::int64_t count, std::int64_t width, const Select& select, detail::Run& run) {
  detail::ListSlots slots(count, width, run);
  select([&](std::int64_t list, Span<const std::int32_t> ids, RealSpan scores) {
    for (std::int64_t rank = 0; rank < ids.size(); ++rank) slots.append(list, ids[rank], scores[rank]);
  });
  return std::move(slots).close_gaps(run);
}

Indices list_of(const Recommendations& lists, std::int64_t query) {
  return {lists.items.begin() + lists.offsets[query], lists.items.begin() + lists.offsets[query + 1]};
}

TEST(scorer_orders_by_the_prior_except_on_a_shortlist_of_ratings) {
  using Role = detail::ItemFilter::Role;
  const RunContext context = on_threads(2);
  detail::Run run(context);
  Indices allowed;
  Indices others;
  for (std::int32_t item = 0; item < kScorerItems; ++item) (item % 3 == 0 ? others : allowed).push_back(item);
  for (const bool predicts_ratings : {true, false}) {
    const Recommender model = detail::RecommenderAccess::publish(state_with_prior(predicts_ratings));
    const detail::RecommenderState& state = detail::RecommenderAccess::state(model);
    const detail::QueryBatch users{
        kScorerUsers, [&](std::int64_t user) { return detail::known_user(state, static_cast<std::int32_t>(user)); }};
    for (const Role role : {Role::kRestriction, Role::kShortlist}) {
      const detail::ItemFilter filter(allowed, kScorerItems, role);
      const auto select = [&](const detail::DeliverList& deliver) {
        detail::select_lists(state, {users, 6, {&filter}, deliver}, run);
      };
      const Recommendations lists = delivered_lists(kScorerUsers, 6, select, run);
      for (std::int32_t user = 0; user < kScorerUsers; ++user) {
        if (state.users.counts[user] == 0) continue;
        const auto with_prior = [&](std::int32_t item) { return plain_score(model, user, item) + ((item % 7) / 4.0); };
        const auto without = [&](std::int32_t item) { return plain_score(model, user, item); };
        const Indices list = list_of(lists, user);
        CHECK(list == (predicts_ratings && role == Role::kShortlist ? plain_best(kScorerItems, 6, without, others)
                                                                    : plain_best(kScorerItems, 6, with_prior, others)));
        CHECK(lists.scores[lists.offsets[user]] == (predicts_ratings ? without(list[0]) : with_prior(list[0])));
      }
    }
  }
}

TEST(scorer_filters_keep_one_value_for_each_key_across_threads) {
  const detail::ItemFilter filter(Indices{70, kUnknown, 3, 70}, 71);
  CHECK(Indices(filter.items().begin(), filter.items().end()) == Indices{3, 70});
  CHECK(filter.has(70) && !filter.has(6));
  const std::array<int, 50> keys{};
  std::array<std::vector<const std::size_t*>, 4> found;
  std::vector<std::thread> threads;
  threads.reserve(found.size());
  for (auto& own : found) {
    threads.emplace_back([&, target = &own] {
      for (std::size_t key = 0; key < keys.size(); ++key)
        target->push_back(&filter.derived(&keys[key], [=] { return key; }));
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const auto& own : found) CHECK(own == found[0]);
  for (std::size_t key = 0; key < keys.size(); ++key) CHECK(*found[0][key] == key);
}

TEST(scorer_gives_batches_of_similar_users_and_items) {
  const RunContext context = on_threads(2);
  detail::Run run(context);
  const detail::RecommenderState state = state_with_prior(true);
  const Indices sources{7, 2, 30};
  const Indices excluded{1, 4, 5};
  for (const detail::Axis axis : {detail::Axis::kUsers, detail::Axis::kItems}) {
    const MatrixView<const float> rows =
        axis == detail::Axis::kUsers ? state.scorer->factors().users : state.scorer->factors().items;
    const auto select = [&](const detail::DeliverList& deliver) {
      state.scorer->select_similar(state, {axis, sources, 4, {nullptr, excluded}, deliver}, run);
    };
    const Recommendations lists = delivered_lists(3, 4, select, run);
    for (std::int64_t query = 0; query < 3; ++query) {
      const auto dot = [&](std::int32_t left, std::int32_t right) {
        return plain_dot(rows.row(left), rows.row(right), rows.cols());
      };
      const std::int32_t source = sources[query];
      const auto cosine = [&](std::int32_t row) {
        return dot(source, row) / std::sqrt((dot(source, source) * dot(row, row)) + 1e-30);
      };
      const Indices best = plain_best(static_cast<std::int32_t>(rows.rows()), 4, cosine, {1, 4, 5, source});
      for (std::int64_t rank = 0; rank < 4; ++rank) {
        CHECK_NEAR(lists.scores[(4 * query) + rank], cosine(best[rank]), 1e-6);
        CHECK_NEAR(cosine(lists.items[(4 * query) + rank]), cosine(best[rank]), 1e-6);
      }
    }
  }
}

TEST(scorer_explains_by_the_item_that_adds_most) {
  // Items 0 and 2 lie along one axis, 1 and 3 along the other, and 4 against both.
  detail::RecommenderState state = blank_state({{0, 1, 2, 3, 4}}, 5, 2);
  detail::Matrix& items = learned(state).items.factors;
  for (const int item : {0, 1, 2, 3}) items.row(item)[item % 2] = 4;
  std::fill_n(items.row(4), 2, -4);
  const Indices history{0, 1};
  const std::vector<float> values{2, 2};
  const std::vector<std::int64_t> offsets{0, 3};
  const Indices listed{3, 2, 4};
  const detail::QueryBatch queries{
      1, [&](std::int64_t /*index*/) { return detail::UserQuery{kUnknown, {history, values}}; }};
  std::vector<detail::Explanation> explanations(3);
  const RunContext context = on_threads(1);
  detail::Run run(context);
  state.scorer->explain(state, {queries, offsets, listed}, explanations, run);
  CHECK(explanations[0].because == 1);
  CHECK(explanations[1].because == 0);
  CHECK(explanations[2].because == kUnknown);
}

TEST(popularity_serves_histories_and_refuses_bad_offsets) {
  const Indices users{0, 1, 2, 0};
  const Indices items{0, 0, 1, 2};
  const std::vector<double> times{0, 0, 2, 1};
  Interactions data{{users, items, {}}, {}, {}};
  data.occurrences = {data.events, {TimeKind::kNumbers, {}, times}};
  const Recommender model = fit_popularity(data, {0.5});
  CHECK(model.kind() == RecommenderKind::kPopularity);
  CHECK(popularity_settings(model).half_life == HalfLife(0.5));
  CHECK(model.item_factors().rows() == 0);

  using Offsets = std::vector<std::int64_t>;
  const Indices seen{1, kUnknown, 2};
  const Recommendations lists = model.recommend_for_each(Histories{Offsets{0, 2, 2, 3}, seen});
  CHECK(lists.items == Indices{2, 0, 1, 2, 0, 1, 0});
  CHECK(lists.cold == std::vector<std::uint8_t>{0, 1, 0});
  CHECK(model.recommend_for_each(data).items == model.recommend(Indices{0, 1, 2}).items);
  for (const Offsets& bad : {Offsets{}, Offsets{1, 3}, Offsets{0, 2}, Offsets{0, 9, 3}}) {
    CHECK_THROWS(std::invalid_argument, "offsets", model.recommend_for_each(Histories{bad, seen}));
  }
}

}  // namespace
}  // namespace parlearn::test
