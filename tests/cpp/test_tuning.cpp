#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

#include "check.hpp"
#include "parlearn/event_log.hpp"
#include "recommenders/base/decay.hpp"
#include "recommenders/base/tuning/hold_out.hpp"
#include "recommenders/base/tuning/tuner.hpp"
#include "support/random.hpp"

namespace parlearn::test {
namespace {

using detail::Split;

constexpr double kNewYear = 1.7e9;
constexpr double kDay = 86400;

// Purchases of 1 to 3 pieces. A user's are spread over `days_each` of 100 days.
struct Purchases {
  Purchases(int users_wanted, int each, int days_each) : n_users(users_wanted) {
    detail::Random random(1, detail::Stream::kSynthetic);
    for (int user = 0; user < n_users; ++user) {
      const auto first_day = random.below(101 - days_each);
      for (int row = 0; row < each; ++row) {
        users.push_back(user);
        items.push_back(static_cast<std::int32_t>(random.below(kItems)));
        values.push_back(static_cast<double>(1 + random.below(3)));
        times.push_back(kNewYear + (kDay * (static_cast<double>(first_day) + (days_each * random.uniform()))));
      }
    }
  }
  [[nodiscard]] Occurrences rows(TimeKind kind) const {
    return {{users, items, values}, {kind, {}, kind == TimeKind::kOrder ? Span<const double>() : times}};
  }
  [[nodiscard]] detail::Csr events(detail::Run& run) const {
    const EventLog log(rows(TimeKind::kDates), {{}, {}, true});
    return detail::sort_into_rows(log.interactions().events, n_users, kItems, 0, run);
  }
  [[nodiscard]] std::optional<detail::Timeline> timeline(TimeKind kind, detail::Run& run) const {
    return detail::make_timeline(rows(kind), n_users, run);
  }

  static constexpr int kItems = 40;
  int n_users;
  std::vector<std::int32_t> users;
  std::vector<std::int32_t> items;
  std::vector<double> values;
  std::vector<double> times;
};

TEST(half_lives_read_back_from_their_texts) {
  CHECK(HalfLife("2 Weeks") == HalfLife(std::chrono::hours(14 * 24)));
  CHECK(HalfLife("2w").text() == "14d" && HalfLife("90min").text() == "1.5h" && HalfLife("1e3") == HalfLife(1000));
  CHECK(HalfLife("none").is_none() && HalfLife("auto").is_auto() && HalfLife("1s") != HalfLife(1));
  detail::Random random(0, detail::Stream::kSynthetic);
  for (int round = 0; round < 1000; ++round) {
    const double length = std::exp(8 * random.normal());
    for (const HalfLife& half_life : {HalfLife(length), HalfLife(std::chrono::duration<double>(length)),
                                      detail::half_life_at(random.uniform(), {TimeKind::kDates, 0, length, 1})}) {
      CHECK(HalfLife(half_life.text()) == half_life);
    }
  }
  for (const std::string text : {"", "d", "3m", "1 2d", "inf", "14d2"}) {
    CHECK_THROWS(std::invalid_argument, "such as '14d'", HalfLife(text));
  }
  CHECK_THROWS(std::invalid_argument, "above 0", HalfLife("-1d"));
  CHECK_THROWS(std::invalid_argument, "above 0", HalfLife(0.0));
}

TEST(decayed_weights_follow_each_pairs_latest_time_in_any_epoch_unit) {
  const RunContext context;
  detail::Run run(context);
  const Purchases log(50, 20, 100);
  const detail::Csr events = log.events(run);
  const double now = *std::max_element(log.times.begin(), log.times.end());
  std::map<std::pair<int, int>, double> latest;
  for (std::size_t row = 0; row < log.users.size(); ++row) {
    double& time = latest[{log.users[row], log.items[row]}];
    time = std::max(time, log.times[row]);
  }
  for (const double ticks : {1.0, 1e3, 1e9}) {
    Purchases scaled = log;
    for (double& time : scaled.times) time *= ticks;
    const auto timeline = scaled.timeline(TimeKind::kNumbers, run);
    const detail::Decay decay("14d", detail::time_axis_of(timeline, run));
    const auto weights = detail::pair_weights(events, timeline, decay, run);
    std::int64_t place = 0;
    for (const auto& [pair, time] : latest)
      CHECK_NEAR(weights[place++], std::pow(0.5, (now - time) / (14 * kDay)), 1e-6);
  }
}

TEST(an_outlying_date_is_not_the_present) {
  const RunContext context;
  detail::Run run(context);
  Purchases log(50, 20, 100);
  log.times[3] = 2.5e11;
  log.times[7] = 0;
  const detail::TimeAxis axis = detail::time_axis_of(log.timeline(TimeKind::kNumbers, run), run);
  CHECK_NEAR(axis.now, kNewYear + (100 * kDay), kDay);
  CHECK(detail::half_life_at(0.2, axis) == HalfLife("20d"));
}

TEST(a_half_life_must_suit_the_times) {
  const RunContext context;
  detail::Run run(context);
  const auto order = Purchases(5, 20, 100).timeline(TimeKind::kOrder, run);
  const detail::TimeAxis axis = detail::time_axis_of(order, run);
  CHECK(detail::Decay(2, axis).at(order.value(), 1, 35) == 0.25F);
  CHECK_THROWS(std::invalid_argument, "only an order", detail::Decay("1d", axis));
  CHECK_THROWS(std::invalid_argument, "their own unit", detail::Decay("1d", {TimeKind::kNumbers, 50, 50, 0}));
  CHECK_THROWS(std::invalid_argument, "neither", detail::Decay(2, {}));
}

TEST(a_training_split_holds_no_held_out_event) {
  const RunContext context;
  detail::Run run(context);
  const Purchases log(400, 20, 100);
  const auto timeline = log.timeline(TimeKind::kDates, run);
  for (const Split split : {Split::kTime, Split::kLast, Split::kRandom}) {
    const detail::HoldOut held = hold_out(log.events(run), timeline, {split, 0, true}, run).value();
    const detail::Timeline& past = held.timeline.value();
    const std::set<double> past_times(past.times.begin(), past.times.end());
    std::map<std::pair<int, int>, double> totals;
    std::map<int, std::set<int>> later;
    for (std::size_t row = 0; row < log.users.size(); ++row) {
      const int user = log.users[row];
      if (past_times.count(log.times[row]) > 0) {
        totals[{user, log.items[row]}] += log.values[row];
        continue;
      }
      later[user].insert(log.items[row]);
      CHECK(split != Split::kTime || log.times[row] > *past_times.rbegin());
      CHECK(split != Split::kLast || log.times[row] > past.times[past.offsets[user + 1] - 1]);
    }
    CHECK(held.events.size() == static_cast<std::int64_t>(totals.size()));
    std::int64_t place = 0;
    for (const auto& [pair, total] : totals) {
      CHECK(held.events.indices[place] == pair.second && held.events.values[place] == total);
      ++place;
    }
    CHECK(held.future.users.size() > 200);
    for (const detail::HeldOutUser& user : held.future.users) {
      CHECK(user.likes.size() + user.repeats.size() == later[user.user].size());
      for (const int item : user.likes)
        CHECK(later[user.user].count(item) == 1 && totals.count({user.user, item}) == 0);
      for (const int item : user.repeats) CHECK(totals.count({user.user, item}) == 1);
    }
  }
}

TEST(the_automatic_split_is_the_first_with_enough_users) {
  const RunContext context;
  detail::Run run(context);
  const Purchases shop(400, 20, 100);
  const Purchases sessions(2000, 4, 1);
  const auto split_of = [&](const Purchases& log, const std::optional<detail::Timeline>& timeline) {
    return hold_out(log.events(run), timeline, {}, run).value().split;
  };
  CHECK(split_of(shop, shop.timeline(TimeKind::kDates, run)) == Split::kTime);
  CHECK(split_of(sessions, sessions.timeline(TimeKind::kDates, run)) == Split::kLast);
  CHECK(split_of(shop, shop.timeline(TimeKind::kOrder, run)) == Split::kLast);
  CHECK(split_of(shop, std::nullopt) == Split::kRandom);
  CHECK_THROWS(std::invalid_argument, "needs events with times", hold_out(shop.events(run), {}, {Split::kTime}, run));
}

TEST(the_tuner_finds_a_parabolas_peak_within_its_budget) {
  struct Setting {
    double x = 0;
  };
  int trials = 0;
  const auto trial = [&](const Setting& point) {
    ++trials;
    return -1 - ((point.x + 3.3) * (point.x + 3.3));
  };
  detail::Tuner<Setting> tuner({}, 20, trial);
  tuner.start();
  const detail::LineSearchResult peak = tuner.line_search(&Setting::x, 1, 0.01);
  CHECK_NEAR(tuner.best().x + peak.offset, -3.3, 1e-9);
  CHECK(peak.is_improvement && trials == 6);

  detail::Tuner<Setting> poor({}, 3, trial);
  poor.start();
  CHECK(poor.line_search(&Setting::x, 1, 0).offset == 0 && poor.best().x == -1 && trials == 9);
}

}  // namespace
}  // namespace parlearn::test
