#include <cmath>
#include <limits>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "check.hpp"
#include "hand_built_model.hpp"
#include "parlearn/errors.hpp"
#include "recommenders/base/descending_order.hpp"

namespace parlearn::test {
namespace {

using detail::all_ids;
using detail::RecommenderAccess;
using detail::RecommenderState;
using Values = std::vector<double>;

Indices list_at(const Recommendations& lists, std::int64_t list) {
  return {lists.items.begin() + lists.offsets[list], lists.items.begin() + lists.offsets[list + 1]};
}

bool same_lists(const Recommendations& left, const Recommendations& right) {
  return left.offsets == right.offsets && left.items == right.items && left.scores == right.scores &&
         left.cold == right.cold;
}

RecommendOptions top(std::int64_t n) {
  RecommendOptions options;
  options.n = n;
  return options;
}

Recommender random_model() { return RecommenderAccess::publish(random_state(random_histories(211, 157, 1), 157, 9)); }

TEST(recommend_matches_a_full_sort_under_every_filter) {
  constexpr std::int32_t kItems = 157;
  const std::vector<Indices> histories = random_histories(211, kItems, 1);
  const Recommender model = RecommenderAccess::publish(random_state(histories, kItems, 9));
  const auto& counts = RecommenderAccess::state(model).items.counts;
  const Indices among{150, 3, 3, kUnknown, 77, 8, 9, 10, 11, 120, 64, 63};
  const Indices exclude{8, kUnknown, 8, 100, 0};
  for (unsigned filters = 0; filters < 8; ++filters) {
    RecommendOptions options = top(9);
    options.exclude_seen = (filters & 1U) != 0;
    if ((filters & 2U) != 0) options.among = among;
    if ((filters & 4U) != 0) options.exclude = exclude;
    const Recommendations lists = model.recommend(all_ids(211), options, on_threads(1));
    for (std::int32_t user = 0; user < 211; ++user) {
      const bool cold = histories[user].empty();
      Indices masked = options.exclude_seen ? histories[user] : Indices{};
      masked.insert(masked.end(), options.exclude.begin(), options.exclude.end());
      for (const std::int32_t item : all_ids(kItems)) {
        if (options.among && !has(among, item)) masked.push_back(item);
      }
      const auto score = [&](std::int32_t item) {
        return cold ? counts[item] / static_cast<double>(model.n_events()) : plain_score(model, user, item);
      };
      CHECK(list_at(lists, user) == plain_best(kItems, options.n, score, masked));
      CHECK((lists.cold[user] == 1) == cold);
      for (std::int64_t place = lists.offsets[user]; place < lists.offsets[user + 1]; ++place) {
        CHECK(lists.scores[place] == score(lists.items[place]));
      }
    }
    for (const int n_jobs : {2, 3, 16, 64})
      CHECK(same_lists(model.recommend(all_ids(211), options, on_threads(n_jobs)), lists));
  }
}

TEST(recommend_gives_a_user_the_same_bits_alone_or_in_a_batch) {
  RecommenderState state = blank_state(std::vector<Indices>(29, {0}), 777, 45);
  detail::Random random(1, detail::Stream::kSynthetic);
  for (detail::Matrix* factors : {&learned(state).users.factors, &learned(state).items.factors}) {
    for (std::int64_t row = 0; row < factors->rows(); ++row) {
      std::generate_n(factors->row(row), 45, [&] { return static_cast<float>(random.normal()); });
    }
  }
  const Recommender model = RecommenderAccess::publish(std::move(state));
  const Recommendations batch = model.recommend(all_ids(29));
  for (std::int32_t user = 0; user < 29; ++user) {
    const Recommendations alone = model.recommend(Indices{user});
    CHECK(alone.items == list_at(batch, user));
    CHECK(std::equal(alone.scores.begin(), alone.scores.end(), batch.scores.begin() + batch.offsets[user]));
  }
}

TEST(recommend_lists_are_short_rather_than_padded) {
  const Recommender model = RecommenderAccess::publish(blank_state({{0, 1, 2}, {1, 3}, {0, 3}, {0, 1, 2, 3}}, 4, 2));
  RecommendOptions options = top(5);
  const Indices among{2, 3};
  options.among = among;
  CHECK(model.recommend(Indices{0}, options).items == Indices{3});
  options.among = Span<const std::int32_t>{};
  CHECK(model.recommend(Indices{0, kUnknown}, options).offsets == std::vector<std::int64_t>{0, 0, 0});
  const Recommendations all = model.recommend(Indices{3, 1, 0}, top(std::numeric_limits<std::int64_t>::max()));
  CHECK(all.offsets == std::vector<std::int64_t>{0, 0, 2, 3});
  CHECK(all.items == Indices{0, 2, 3});
  CHECK(model.recommend({}).offsets == std::vector<std::int64_t>{0});
}

TEST(recommend_gives_cold_users_popular_items) {
  const Recommender model = RecommenderAccess::publish(blank_state({{2, 0}, {2, 1}, {}, {2, 3}}, 4, 2));
  const Recommendations lists = model.recommend(Indices{kUnknown, 2}, top(2));
  CHECK(lists.items == Indices{2, 0, 2, 0});
  CHECK(lists.scores == Values{0.5, 1.0 / 6, 0.5, 1.0 / 6});
  CHECK(lists.cold == std::vector<std::uint8_t>{1, 1});
}

TEST(recommend_adds_the_global_bias_in_double) {
  RecommenderState state = blank_state({{0}}, 3, 1);
  state.global_bias = 1e9;
  learned(state).items.biases[2] = 0.25;
  CHECK(RecommenderAccess::publish(std::move(state)).recommend(Indices{0}).scores == Values{1e9 + 0.25, 1e9});
}

TEST(recommend_without_events_needs_exclude_seen_off) {
  RecommenderState state = blank_state({{0}}, 2, 1);
  state.events.reset();
  const Recommender model = RecommenderAccess::publish(std::move(state));
  CHECK(!model.has_events());
  CHECK_THROWS(std::invalid_argument, "exclude_seen", model.recommend(Indices{0}));
  RecommendOptions options;
  options.exclude_seen = false;
  CHECK(model.recommend(Indices{0}, options).items == Indices{0, 1});
  CHECK(model.recommend_for(Indices{0}).items == Indices{1});
}

TEST(recommend_refuses_output_beyond_memory) {
  const Recommender model = RecommenderAccess::publish(blank_state({{0}}, 1000000, 1));
  CHECK_THROWS(MemoryLimitError, "recommendations", model.recommend(Indices(4000000), top(1000000)));
}

TEST(recommender_refuses_bad_arguments) {
  const Recommender model = RecommenderAccess::publish(blank_state({{0}, {1}}, 3, 2));
  const Indices bad{0, 3};
  CHECK_THROWS(std::invalid_argument, "users[1]", model.recommend(Indices{0, 2}));
  CHECK_THROWS(std::invalid_argument, "users[0]", model.recommend(Indices{-2}));
  CHECK_THROWS(std::invalid_argument, "n must be", model.recommend(Indices{0}, top(0)));
  RecommendOptions options;
  options.exclude = bad;
  CHECK_THROWS(std::invalid_argument, "exclude[1]", model.recommend(Indices{0}, options));
  options.among = bad;
  CHECK_THROWS(std::invalid_argument, "among[1]", model.recommend_for(Indices{0}, {}, options));
  CHECK_THROWS(std::invalid_argument, "length", model.predict(Indices{0}, Indices{0, 1}));
  CHECK_THROWS(std::invalid_argument, "items[1]", model.predict(Indices{0, 0}, bad));
  CHECK_THROWS(std::invalid_argument, "items[1]", model.recommend_for(bad));
  CHECK_THROWS(std::invalid_argument, "length", model.recommend_for(Indices{0}, Values{1, 2}));
  CHECK_THROWS(std::invalid_argument, "values[0]", model.recommend_for(Indices{0}, Values{std::nan("")}));
  CHECK_THROWS(std::invalid_argument, "unknown", model.similar_items(kUnknown));
  CHECK_THROWS(std::invalid_argument, "outside", model.similar_items(3));
  CHECK_THROWS(std::invalid_argument, "n must be", model.similar_items(0, -1));
}

TEST(predict_clips_and_falls_back_on_the_mean_and_biases) {
  for (const double global_bias : {4.0, 0.0}) {
    RecommenderState state = blank_state({{0, 1}, {0}, {}}, 3, 1);
    state.mean = 4;
    state.global_bias = global_bias;
    learned(state).users.biases[0] = -0.25;
    learned(state).items.biases[0] = 0.5;
    learned(state).users.factors.row(0)[0] = 1;
    learned(state).items.factors.row(0)[0] = -9;
    learned(state).items.factors.row(1)[0] = 2;
    const Recommender model = RecommenderAccess::publish(std::move(state));
    CHECK(model.predict(Indices{kUnknown, 2, 0, 0, kUnknown}, Indices{0, 0, kUnknown, 2, kUnknown}) ==
          Values{4.5, 4.5, 3.75, 3.75, 4});
    CHECK(model.predict(Indices{0, 0}, Indices{0, 1}) == Values{1, global_bias == 0 ? 1.75 : 5});
  }
}

TEST(recommend_for_follows_the_history) {
  RecommenderState state = blank_state({{0, 1, 2, 3}}, 5, 1);
  for (const int item : {0, 1, 2, 3}) learned(state).items.factors.row(item)[0] = item < 2 ? 1 : -1;
  const Recommender model = RecommenderAccess::publish(std::move(state));
  const Recommendations liked = model.recommend_for(Indices{0}, Values{5});
  CHECK(liked.items == Indices{1, 4, 2, 3});
  CHECK(liked.cold[0] == 0);
  CHECK(model.recommend_for(Indices{0}, Values{1}).items == Indices{2, 3, 4, 1});
  CHECK(same_lists(model.recommend_for(Indices{0}), liked));
  CHECK(same_lists(model.recommend_for(Indices{0, kUnknown, 0}, Values{1, 2, 5}), liked));
  RecommendOptions with_seen = top(2);
  with_seen.exclude_seen = false;
  CHECK(model.recommend_for(Indices{0}, {}, with_seen).items == Indices{0, 1});
  const Recommendations cold = model.recommend_for(Indices{kUnknown, 4});
  CHECK(cold.items == Indices{0, 1, 2, 3});
  CHECK(cold.cold[0] == 1);
  CHECK(model.recommend_for({}).cold[0] == 1);
}

TEST(similar_items_gives_cosines_at_any_scale) {
  for (const float scale : {1.0F, 1e30F, 1e-30F}) {
    RecommenderState state = blank_state({{0}}, 5, 2);
    const std::vector<std::pair<float, float>> rows{{3, 4}, {-3, -4}, {0, 0}, {6, 8}, {1, 0}};
    for (int item = 0; item < 5; ++item) {
      learned(state).items.factors.row(item)[0] = scale * rows[item].first;
      learned(state).items.factors.row(item)[1] = scale * rows[item].second;
    }
    const Recommender model = RecommenderAccess::publish(std::move(state));
    const Recommendations similar = model.similar_items(0);
    CHECK(similar.items == Indices{3, 4, 2, 1});
    const Values cosines{1, 0.6, 0, -1};
    for (int place = 0; place < 4; ++place) CHECK_NEAR(similar.scores[place], cosines[place], 1e-6);
    CHECK(model.similar_items(2, 3).items == Indices{0, 1, 3});
    CHECK(model.similar_items(2, 3).scores == Values{0, 0, 0});
  }
  CHECK(RecommenderAccess::publish(blank_state({{0}}, 1, 2)).similar_items(0).items.empty());
}

TEST(recommender_serves_four_threads_at_once) {
  struct Answers {
    Recommendations lists, similar, folded;
    Values ratings;
  };
  const auto ask = [](const Recommender& model) {
    return Answers{model.recommend(all_ids(211)), model.similar_items(5), model.recommend_for(Indices{1, 2, 3}),
                   model.predict(all_ids(150), all_ids(150))};
  };
  const Answers serial = ask(random_model());
  const Recommender fresh = random_model();  // so that the threads race to fill its caches
  std::vector<Answers> answers(4);
  std::vector<std::thread> threads;
  threads.reserve(answers.size());
  for (Answers& mine : answers) threads.emplace_back([&, target = &mine] { *target = ask(fresh); });
  for (std::thread& thread : threads) thread.join();
  for (const Answers& mine : answers) {
    CHECK(same_lists(mine.lists, serial.lists));
    CHECK(same_lists(mine.similar, serial.similar));
    CHECK(same_lists(mine.folded, serial.folded));
    CHECK(mine.ratings == serial.ratings);
  }
}

}  // namespace
}  // namespace parlearn::test
