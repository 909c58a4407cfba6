#include <algorithm>
#include <cmath>
#include <set>
#include <utility>
#include <vector>

#include "check.hpp"
#include "parlearn/auto_recommender.hpp"
#include "parlearn/event_log.hpp"
#include "recommenders/blend/list_ranker.hpp"
#include "recommenders/blend/sequence_model.hpp"
#include "recommenders/blend/transitions.hpp"
#include "recommenders/blend/validation_split.hpp"
#include "support/random.hpp"

namespace parlearn::test {
namespace {

// Walks that mostly step to the next item. A tenth of the rows are returns, and times often tie.
struct Walks {
  static constexpr std::int32_t kUsers = 400;
  static constexpr std::int32_t kItems = 70;

  Walks() {
    detail::Random random(3, detail::Stream::kSynthetic);
    for (std::int32_t user = 0; user < kUsers; ++user) {
      auto time = static_cast<double>(random.below(80));
      for (std::int64_t step = 0, length = random.below(30); step < length; ++step) {
        const bool jumps = step == 0 || random.below(4) == 0;
        items.push_back(static_cast<std::int32_t>(jumps ? random.below(kItems) : (items.back() + 1) % kItems));
        users.push_back(user);
        values.push_back(random.below(10) == 0 ? -1 : 1);
        times.push_back(time += static_cast<double>(random.below(3)));
      }
    }
  }
  [[nodiscard]] Occurrences rows() const { return {{users, items, values}, {TimeKind::kNumbers, {}, times}}; }

  std::vector<std::int32_t> users;
  std::vector<std::int32_t> items;
  std::vector<double> values;
  std::vector<double> times;
};

detail::RankedList random_ranked_list(std::int64_t n_features, detail::Random& random) {
  detail::RankedList list{{}, {}, 3, 0.7F};
  for (int row = 0; row < 11; ++row) {
    list.offsets.push_back(static_cast<float>(random.uniform()));
    for (std::int64_t col = 0; col < n_features; ++col) list.features.push_back(static_cast<float>(random.normal()));
  }
  return list;
}

detail::RankerNetwork random_network(std::int64_t n_features, detail::Random& random) {
  detail::RankerNetwork network{detail::Matrix(n_features + 2, detail::kUnitsPerMember)};
  std::generate(network.layers.row(0), network.layers.row(n_features + 2),
                [&] { return static_cast<float>(0.3 * random.normal()); });
  return network;
}

// The formulas of list_ranker.hpp, in double, with one weight moved by `shift`.
double plain_list_loss(const detail::RankerNetwork& network, const detail::RankedList& list,
                       const float* moved = nullptr, double shift = 0) {
  const auto weight = [&](const float* at) { return *at + (at == moved ? shift : 0); };
  std::vector<double> scores(list.offsets.begin(), list.offsets.end());
  for (std::int64_t row = 0; row < list.size(); ++row) {
    for (std::int64_t unit = 0; unit < detail::kUnitsPerMember; ++unit) {
      double input = weight(network.biases() + unit);
      for (std::int64_t col = 0; col < network.n_features(); ++col) {
        input += list.rows()(row, col) * weight(network.layers.row(col) + unit);
      }
      scores[row] += weight(network.outputs() + unit) * (unit == 0 ? input : std::max(input, 0.0));
    }
  }
  double loss = 0;
  for (std::int64_t target = 0; target < list.n_targets; ++target) {
    double ahead = 0;
    for (std::int64_t row = list.n_targets; row < list.size(); ++row) ahead += std::exp(scores[row] - scores[target]);
    loss += list.weight * std::log1p(ahead);
  }
  return loss;
}

TEST(blend_ranker_gradient_matches_finite_differences) {
  detail::Random random(0, detail::Stream::kSynthetic);
  const detail::RankedList list = random_ranked_list(5, random);
  const detail::RankerNetwork network = random_network(5, random);
  detail::Matrix gradient(7, detail::kUnitsPerMember);
  CHECK_NEAR(detail::NetworkLoss()(network, list, &gradient), plain_list_loss(network, list), 1e-4);
  for (std::int64_t at = 0; at < 7 * detail::kUnitsPerMember; ++at) {
    const float* moved = network.layers.row(0) + at;
    const double rise = plain_list_loss(network, list, moved, 1e-6) - plain_list_loss(network, list, moved, -1e-6);
    CHECK_NEAR(gradient.row(0)[at], rise / 2e-6, 1e-4);
  }
}

TEST(blend_averaged_members_give_their_mean_score) {
  detail::Random random(1, detail::Stream::kSynthetic);
  const detail::RankedList list = random_ranked_list(5, random);
  std::vector<detail::RankerNetwork> members;
  std::vector<float> hidden;
  std::vector<float> scores;
  std::vector<double> means(list.size());
  for (int member = 0; member < 3; ++member) {
    members.emplace_back(random_network(5, random)).score(list.rows(), hidden, scores);
    for (std::int64_t row = 0; row < list.size(); ++row) means[row] += scores[row] / 3;
  }
  detail::average_members(members).score(list.rows(), hidden, scores);
  for (std::int64_t row = 0; row < list.size(); ++row) CHECK_NEAR(scores[row], means[row], 1e-5);
}

TEST(blend_transitions_match_dense_counts) {
  const Walks walks;
  const RunContext context;
  detail::Run run(context);
  std::vector<double> likes(Walks::kItems, 1);
  std::vector<std::vector<double>> counts(Walks::kItems, std::vector<double>(Walks::kItems));
  for (std::size_t from = 0; from < walks.items.size(); ++from) {
    if (walks.values[from] < 0) continue;
    likes[walks.items[from]] += 1;
    for (std::size_t to = from + 1; to < std::min(from + 9, walks.items.size()); ++to) {
      if (walks.users[to] != walks.users[from] || walks.values[to] < 0 || walks.items[to] == walks.items[from])
        continue;
      counts[walks.items[from]][walks.items[to]] += 1 / static_cast<double>(to - from);
    }
  }
  const detail::Transitions tables =
      detail::count_transitions(detail::make_timeline(walks.rows(), Walks::kUsers, run), Walks::kItems, {}, run);
  for (const detail::Csr* table : {&tables.next, &tables.previous}) {
    for (std::int32_t item = 0; item < Walks::kItems; ++item) {
      std::vector<double> row(Walks::kItems);
      for (auto at = table->offsets[item]; at < table->offsets[item + 1]; ++at)
        row[table->indices[at]] = table->values[at];
      for (std::int32_t other = 0; other < Walks::kItems; ++other) {
        const double count = table == &tables.next ? counts[item][other] : counts[other][item];
        CHECK_NEAR(row[other], count * std::pow(likes[item], -0.7) * std::pow(likes[other], -0.5), 1e-5);
      }
    }
  }
}

TEST(blend_sequence_model_learns_the_next_item) {
  const Walks walks;
  const RunContext context;
  detail::Run run(context);
  const detail::Timeline log = detail::make_timeline(walks.rows(), Walks::kUsers, run);
  detail::Random random(2, detail::Stream::kSynthetic);
  detail::Matrix start(Walks::kItems, 16);
  std::generate(start.row(0), start.row(Walks::kItems), [&] { return static_cast<float>(random.normal()); });
  detail::SequenceModel model = detail::initial_sequence_model(start, log);
  std::vector<double> losses;
  detail::train_sequence_model(log, 10, 1, 0, model, run, [&](double loss) { losses.push_back(loss); });
  CHECK(losses.size() == 10 && losses.back() < losses.front() - 0.5);
  for (std::int32_t item = 0; item < Walks::kItems; ++item) {
    const std::vector<std::int32_t> history{(item + 30) % Walks::kItems, item};
    std::vector<float> query(16);
    model.encode({history, {}, {}}, query.data());
    std::vector<float> scores(model.biases.begin(), model.biases.end());
    for (std::int32_t other = 0; other < Walks::kItems; ++other) {
      for (int col = 0; col < 16; ++col) scores[other] += query[col] * model.outputs.row(other)[col];
    }
    CHECK(std::max_element(scores.begin(), scores.end()) - scores.begin() == (item + 1) % Walks::kItems);
  }
}

std::multiset<std::int32_t> liked_in(const detail::Timeline& log, std::int32_t user) {
  std::multiset<std::int32_t> items;
  for (std::int64_t place = log.offsets[user]; place < log.offsets[user + 1]; ++place) {
    if (log.value(place) > 0) items.insert(log.items[place]);
  }
  return items;
}

TEST(blend_training_split_lacks_every_target) {
  const Walks walks;
  const RunContext context;
  detail::Run run(context);
  const std::optional<detail::Timeline> log = detail::make_timeline(walks.rows(), Walks::kUsers, run);
  const detail::TimeAxis axis = detail::time_axis_of(log, run);
  for (const detail::Split split : {detail::Split::kTime, detail::Split::kLast, detail::Split::kRandom}) {
    for (const int round : {0, 2}) {
      const detail::ValidationSplit future = detail::make_validation_split(*log, axis, split, round, 300, 5, run);
      CHECK(future.queries.size() > 50);
      for (const detail::HeldOutQuery& query : future.queries) {
        const std::multiset<std::int32_t> past = liked_in(future.past, query.user);
        const std::multiset<std::int32_t> whole = liked_in(*log, query.user);
        CHECK(!query.targets.empty() && (!query.is_known || !past.empty()));
        for (const std::int32_t item : query.targets) {
          CHECK(past.count(item) < (split == detail::Split::kRandom ? 1 : whole.count(item)));
        }
      }
      if (split != detail::Split::kTime) continue;
      CHECK(*std::max_element(future.past.times.begin(), future.past.times.end()) < future.axis.now);
    }
  }
}

TEST(blend_fit_has_the_same_bits_on_any_threads_and_from_its_own_settings) {
  const Walks walks;
  const EventLog log(walks.rows(), {{}, {}, true});
  const std::vector<std::int32_t> users{3, 50, 51, 399};
  for (const char* split : {"time", "last", "random"}) {
    const Recommender model = fit_auto_recommender(log.interactions(), {8, split, {}, 4}, {1, {}, {}});
    const Recommender again = fit_auto_recommender(log.interactions(), auto_recommender_settings(model), {3, {}, {}});
    const Recommendations lists = model.recommend(users);
    CHECK(lists.items.size() == 40 && lists.items == again.recommend(users).items);
    CHECK(lists.scores == again.recommend(users, {}, {3, {}, {}}).scores);
    for (const Progress& step : again.history()) CHECK(step.stage != "search");
  }
}

}  // namespace
}  // namespace parlearn::test
