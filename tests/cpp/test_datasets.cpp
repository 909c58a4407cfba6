#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "check.hpp"
#include "parlearn/datasets.hpp"
#include "parlearn/errors.hpp"

namespace parlearn {
namespace {

// The deviation of the logarithm of each index's count.
double log_count_deviation(const std::vector<std::int32_t>& indices, int size) {
  std::vector<int> counts(size);
  for (const std::int32_t index : indices) ++counts[index];
  double sum = 0;
  double squares = 0;
  for (const int count : counts) {
    const double log_count = std::log(count + 0.5);
    sum += log_count / size;
    squares += log_count * log_count / size;
  }
  return std::sqrt(squares - (sum * sum));
}

TEST(make_ratings_part_deals_out_the_same_events) {
  const Ratings all = make_ratings(30, 40, 101, 5);
  for (int part = 0; part < 3; ++part) {
    const Ratings own = make_ratings_part(30, 40, 101, part, 3, 5);
    CHECK(own.values.size() == (part < 2 ? 34 : 33));
    for (std::size_t at = 0, event = part; at < own.values.size(); ++at, event += 3) {
      CHECK(own.users[at] == all.users[event] && own.items[at] == all.items[event]);
      CHECK(own.values[at] == all.values[event]);
    }
  }
  CHECK(make_ratings_part(1, 1, 1, 2, 3).values.empty());
  CHECK_THROWS(std::invalid_argument, "below n_parts = 3, not 3", make_ratings_part(30, 40, 101, 3, 3));
}

TEST(make_ratings_gives_exactly_the_distinct_pairs_asked_for) {
  const std::vector<std::array<int, 3>> shapes = {{1, 1, 1},      {1, 50, 50},    {50, 1, 49},      {30, 40, 1200},
                                                  {30, 40, 1199}, {5000, 900, 7}, {700, 300, 20000}};
  for (const auto& [n_users, n_items, n_ratings] : shapes) {
    const Ratings ratings = make_ratings(n_users, n_items, n_ratings);
    CHECK(ratings.events().values.size() == n_ratings);
    std::set<std::pair<int, int>> pairs;
    for (int event = 0; event < n_ratings; ++event) {
      const float value = ratings.values[event];
      CHECK(ratings.users[event] >= 0 && ratings.users[event] < n_users);
      CHECK(ratings.items[event] >= 0 && ratings.items[event] < n_items);
      CHECK(value >= 1 && value <= 5 && value == std::round(value));
      pairs.emplace(ratings.users[event], ratings.items[event]);
    }
    CHECK(static_cast<int>(pairs.size()) == n_ratings);
  }
}

TEST(make_ratings_depends_on_the_seed_and_not_on_the_threads) {
  RunContext context;
  context.n_jobs = 1;
  const Ratings serial = make_ratings(5000, 300, 100000, 7, context);
  for (const int threads : {2, 3, 16, 64}) {
    context.n_jobs = threads;
    const Ratings parallel = make_ratings(5000, 300, 100000, 7, context);
    CHECK(parallel.users == serial.users && parallel.items == serial.items && parallel.values == serial.values);
  }
  CHECK(make_ratings(5000, 300, 100000, 8).items != serial.items);
}

TEST(make_ratings_is_shuffled_and_has_the_stated_distribution) {
  constexpr int kCount = 400000;
  const Ratings ratings = make_ratings(8000, 8000, kCount);
  double mean = 0;
  double squares = 0;
  double rising = 0;
  for (int event = 0; event < kCount; ++event) {
    mean += ratings.values[event] / double{kCount};
    squares += ratings.values[event] * ratings.values[event] / double{kCount};
    if (event > 0 && ratings.users[event] >= ratings.users[event - 1]) rising += 1.0 / kCount;
  }
  CHECK_NEAR(rising, 0.5, 0.01);
  // A normal variable of mean 3.55 and deviation 1.1, rounded into 1 to 5.
  CHECK_NEAR(mean, 3.51, 0.06);
  CHECK_NEAR(std::sqrt(squares - (mean * mean)), 1.05, 0.03);
  CHECK_NEAR(log_count_deviation(ratings.users, 8000), 1.1, 0.1);
  CHECK_NEAR(log_count_deviation(ratings.items, 8000), 1.7, 0.2);
}

TEST(make_ratings_refuses_impossible_shapes) {
  CHECK_THROWS(std::invalid_argument, "n_users", make_ratings(0, 5, 1));
  CHECK_THROWS(std::invalid_argument, "n_items", make_ratings(5, std::int64_t{1} << 31, 1));
  CHECK_THROWS(std::invalid_argument, "= 20, not 21", make_ratings(4, 5, 21));
  CHECK_THROWS(std::invalid_argument, "n_ratings", make_ratings(4, 5, 0));
  CHECK_THROWS(MemoryLimitError, "Generating", make_ratings(10000000, 10000000, 10000000000000));
}

}  // namespace
}  // namespace parlearn
