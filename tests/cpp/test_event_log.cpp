#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "check.hpp"
#include "parlearn/parlearn.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn {
namespace {

using PairValues = std::map<std::pair<std::int64_t, std::int64_t>, double>;

struct RawLog {
  RawLog() = default;
  explicit RawLog(unsigned seed) {
    std::mt19937 random(seed);
    const auto below = [&](unsigned end) { return static_cast<std::int32_t>(random() % end); };
    for (int row = 0; row < 200; ++row) add(below(30), below(6), below(9) - 3, below(40) - 5);
  }

  void add(std::int32_t user, std::int32_t item, float value, std::int64_t time) {
    users.push_back(user);
    items.push_back(item);
    values.push_back(value);
    times.push_back(time);
  }
  template <class Keeps>
  [[nodiscard]] RawLog where(const Keeps& keeps) const {
    RawLog kept;
    for (std::size_t row = 0; row < users.size(); ++row) {
      if (keeps(row)) kept.add(users[row], items[row], values[row], times[row]);
    }
    return kept;
  }
  [[nodiscard]] Occurrences rows(Duplicates duplicates = Duplicates::kAuto) const {
    return {{users, items, values}, {TimeKind::kNumbers, times}, duplicates};
  }
  [[nodiscard]] PairValues merged(bool are_counts) const {
    PairValues pairs;
    for (std::int64_t time = -5; time < 35; ++time) {
      for (std::size_t row = 0; row < users.size(); ++row) {
        if (times[row] != time) continue;
        double& value = pairs[{users[row], items[row]}];
        value = (are_counts ? value : 0) + values[row];
      }
    }
    for (auto& entry : pairs) entry.second = are_counts ? std::max(entry.second, 0.0) : entry.second;
    return pairs;
  }

  std::vector<std::int32_t> users;
  std::vector<std::int32_t> items;
  std::vector<float> values;
  std::vector<std::int64_t> times;
};

PairValues pair_values(const EventLog& log) {
  const Interactions& data = log.interactions();
  PairValues pairs;
  for (std::int64_t event = 0; event < data.events.users.size(); ++event) {
    const std::int32_t user = data.events.users[event];
    const std::int64_t id = data.user_ids.size() == 0 ? user : std::stoll(std::string(data.user_ids.text(user)));
    CHECK(pairs.emplace(std::pair(id, data.events.items[event]), data.events.values[event]).second);
  }
  return pairs;
}

TEST(event_log_merges_each_side_of_a_cut_alone) {
  std::vector<std::string> names(30);
  for (std::size_t user = 0; user < names.size(); ++user) names[user] = std::to_string(user);
  for (unsigned seed = 0; seed < 6; ++seed) {
    const RawLog raw(seed);
    const bool are_counts = seed % 2 == 0;
    const EventLog log(raw.rows(), {IdMap(names), {}, are_counts});
    CHECK(pair_values(log) == raw.merged(are_counts));
    for (const auto& [train, test] : {log.split_at(-2.5), log.split_by_time(0.25)}) {
      const Span<const std::int64_t> later = test.interactions().occurrences.times.integers;
      const std::int64_t cut = *std::min_element(later.begin(), later.end());
      CHECK(cut == -2 || std::abs(later.size() - 50) <= 5);
      const RawLog past = raw.where([&](std::size_t row) { return raw.times[row] < cut; });
      CHECK(pair_values(train) == past.merged(are_counts));
      CHECK(pair_values(test) == raw.where([&](std::size_t row) { return raw.times[row] >= cut; }).merged(are_counts));
      const std::set<std::int32_t> known(past.users.begin(), past.users.end());
      CHECK(train.interactions().user_ids.size() == static_cast<std::int32_t>(known.size()));
    }
  }
}

TEST(event_log_holds_out_each_users_last_row) {
  const std::vector<std::int32_t> users{0, 1, 0, 0};
  const std::vector<std::int32_t> items{5, 5, 5, 6};
  const auto [train, test] = EventLog({{users, items, {}}, {TimeKind::kOrder}}).split_by_last();
  CHECK(pair_values(train) == PairValues{{{0, 5}, 2}, {{1, 5}, 1}});
  const Events& held_out = test.interactions().events;
  CHECK(held_out.users.size() == 1 && held_out.items[0] == 6);
}

TEST(event_log_refuses_what_it_cannot_do) {
  using Refused = std::invalid_argument;
  const RawLog raw(0);
  CHECK_THROWS(Refused, "occurs more than once", EventLog(raw.rows(Duplicates::kError)));
  CHECK_THROWS(Refused, "rows to test on", EventLog(raw.rows()).split_at(99));
  CHECK_THROWS(Refused, "test_size", EventLog(raw.rows()).split_by_time(1));
  CHECK_THROWS(Refused, "needs times", EventLog({raw.rows().events}).split_at(3));
  CHECK_THROWS(Refused, "needs times or an order", EventLog({raw.rows().events}).split_by_last());
  CHECK_THROWS(Refused, "one for each", EventLog({raw.rows().events, {TimeKind::kDates}}));
  const std::vector<double> unknown(200, std::nan(""));
  CHECK_THROWS(Refused, "not finite", EventLog({raw.rows().events, {TimeKind::kDates, {}, unknown}}));
}

TEST(event_log_updates_a_model_to_the_events_of_the_whole) {
  for (const bool are_counts : {true, false}) {
    const RawLog raw(1);
    const auto [past, future] = EventLog(raw.rows(), {{}, {}, are_counts}).split_at(15);
    ImplicitAlsOptions options;
    options.n_factors = 2;
    options.regularization = 1;
    options.max_iter = 1;
    const Recommender model = partial_fit(fit_implicit_als(future.interactions(), options), past.interactions());
    const detail::RecommenderState& state = detail::RecommenderAccess::state(model);
    PairValues pairs;
    for (std::int32_t user = 0; state.events && user < state.events->rows; ++user) {
      for (std::int64_t at = state.events->offsets[user]; at < state.events->offsets[user + 1]; ++at) {
        pairs[{model.user_ids().integer(user), model.item_ids().integer(state.events->indices[at])}] =
            state.events->values[at];
      }
    }
    CHECK(pairs == raw.merged(are_counts));
    CHECK(state.timeline && state.timeline->size() == 200 && state.are_counts == are_counts);
  }
}

}  // namespace
}  // namespace parlearn
