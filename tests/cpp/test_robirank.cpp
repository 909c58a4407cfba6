#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "../../bench/recommending/published_robirank.hpp"
#include "check.hpp"
#include "hand_built_model.hpp"
#include "kernels/dispatch.hpp"
#include "parlearn/robirank.hpp"
#include "recommenders/implicit_feedback/factors.hpp"
#include "recommenders/robirank/strata.hpp"
#include "recommenders/robirank/targets.hpp"
#include "recommenders/robirank/user_loss.hpp"

namespace parlearn::test {
namespace {

using detail::Entry;
using detail::Random;
using detail::Rivals;
using detail::Stream;
using Rows = std::vector<std::vector<double>>;

Rows widened(const detail::Matrix& matrix) {
  Rows rows;
  for (std::int64_t row = 0; row < matrix.rows(); ++row)
    rows.emplace_back(matrix.row(row), matrix.row(row) + matrix.cols());
  return rows;
}

double plain_transform(kernels::RankTransform transform, double z) {
  if (transform == kernels::RankTransform::kLog) return std::log2(1 + z);
  if (transform == kernels::RankTransform::kDcg) return 1 - (1 / std::log2(2 + z));
  return (std::pow(z, 1 - 1.5) - 1) / (1 - 1.5);
}

double plain_target_loss(const Rows& users, const Rows& items, const std::vector<Entry>& targets, const Rivals& rivals,
                         const kernels::RankObjective& objective = {}) {
  double loss = 0;
  for (const Entry& target : targets) {
    const auto score = [&](std::int32_t item) {
      const double product = std::inner_product(items[item].begin(), items[item].end(), users[target.row].begin(), 0.0);
      return target.value < 0 ? -product : product;
    };
    const double own = score(target.col);
    double ahead = 0;
    for (std::size_t at = 0; at < rivals.items.size(); ++at) {
      const double lead = own - score(rivals.items[at]);
      const bool hinge = objective.loss == kernels::PairLoss::kHinge;
      if (rivals.items[at] != target.col)
        ahead += rivals.weights[at] * (hinge ? std::max(0.0, 1 - lead) : std::log2(1 + std::exp2(-lead)));
    }
    loss += std::abs(target.value) * plain_transform(objective.transform, (ahead + objective.beta) / objective.alpha);
  }
  return loss;
}

double central_difference(double& value, const std::function<double()>& function) {
  constexpr double kStep = 1e-6;
  const double middle = value;
  value = middle + kStep;
  const double above = function();
  value = middle - kStep;
  const double below = function();
  value = middle;
  return (above - below) / (2 * kStep);
}

// Users of 1 to 5 targets, a third of them dislikes, among items of which every second is a rival.
struct TileProblem {
  TileProblem(std::int32_t n_users, std::int64_t n_factors, std::int32_t n_items = kItems) {
    const RunContext context = on_threads(1);
    detail::Run run(context);
    factors =
        detail::random_factors(detail::Csr(n_users, n_items, 0), n_factors, 1.5 / std::pow(n_factors, 0.25), 3, run);
    Random random(4, Stream::kSynthetic);
    for (std::int32_t user = 0; user < n_users; ++user) {
      const Indices order = random.permutation(n_items);
      counts.push_back(5 - (5 * user / n_users));
      for (std::int64_t at = 0; at < counts.back(); ++at) {
        targets.push_back({user, order[at], static_cast<float>((user % 3 == 1 ? -1 : 1) * (0.5 + random.uniform()))});
      }
    }
    for (std::int32_t item = 0; item < n_items; item += 2) {
      rivals.items.push_back(item);
      rivals.weights.push_back(static_cast<float>(1 + (3 * random.uniform())));
    }
  }

  double step(const kernels::Table& table, float squares, float weight_decay, float rate) {
    std::vector<kernels::Lane> lanes;
    const Entry* next = targets.data();
    for (const std::int64_t count : counts) {
      lanes.push_back({next, count});
      next += count;
    }
    std::vector<kernels::RankRow> users(counts.size(), {squares, weight_decay, 0});
    std::vector<kernels::RankRow> items(factors.items.rows(), {squares, weight_decay, 0});
    const auto n_rivals = static_cast<std::int32_t>(rivals.items.size());
    for (std::int32_t rival = 0; rival < n_rivals; ++rival) items[rivals.items[rival]].rival = rival + 1;
    detail::Buffer<float> scratch(table.robirank.tile_scratch_floats(n_rivals, factors.users.stride()));
    std::fill(scratch.begin(), scratch.end(), NAN);
    return table.robirank.step_tile({lanes.data(), factors.users.rows(), rivals.items.data(), rivals.weights.data(),
                                     n_rivals, factors.users.row(0), factors.items.row(0), users.data(), items.data(),
                                     factors.users.stride(), factors.users.cols(), rate, scratch.data(), objective});
  }

  static constexpr std::int32_t kItems = 40;
  detail::Factors factors;
  std::vector<std::int64_t> counts;
  std::vector<Entry> targets;
  Rivals rivals;
  kernels::RankObjective objective;
};

void check_tile_gradient(std::int32_t n_users, std::int64_t n_factors, const kernels::RankObjective& objective) {
  TileProblem problem(n_users, n_factors);
  problem.objective = objective;
  Rows users = widened(problem.factors.users);
  Rows items = widened(problem.factors.items);
  const auto loss = [&] { return plain_target_loss(users, items, problem.targets, problem.rivals, objective); };
  // Squares this large do not grow, so every step is 1.
  CHECK_NEAR(problem.step(kernels::active(), 1e12F, 0, 1e6F), loss(), 1e-4 * loss());
  const auto check_moves = [&](Rows& before, const detail::Matrix& after) {
    for (std::int64_t row = 0; row < after.rows(); ++row) {
      for (const std::int64_t factor : {row % after.cols(), after.cols() - 1}) {
        const double slope = central_difference(before[row][factor], loss);
        CHECK_NEAR(before[row][factor] - after.row(row)[factor], slope, 3e-4 * (1 + std::abs(slope)));
      }
      CHECK(std::all_of(after.row(row) + after.cols(), after.row(row + 1), [](float value) { return value == 0; }));
    }
  };
  check_moves(users, problem.factors.users);
  check_moves(items, problem.factors.items);
}

TEST(a_tile_steps_along_the_gradient_by_finite_differences) {
  for (const auto& [n_users, n_factors] : {std::pair{1, 3}, {21, 64}, {64, 20}, {37, 150}}) {
    check_tile_gradient(n_users, n_factors, {});
  }
}

TEST(a_tile_has_the_gradient_of_every_loss_and_transform) {
  using kernels::RankTransform;
  for (const kernels::PairLoss loss : {kernels::PairLoss::kHinge, kernels::PairLoss::kLogistic}) {
    for (const RankTransform transform : {RankTransform::kLog, RankTransform::kDcg, RankTransform::kPower}) {
      check_tile_gradient(19, 100, {loss, transform, 7, 3});
    }
  }
}

// Squared distance over squared length, for the mean move of `trials` orders of the rivals against the exact gradient.
double sampled_gradient_error(const kernels::Table& table, std::int64_t n_factors, int trials) {
  constexpr std::int32_t kUsers = 21;
  constexpr std::int32_t kItems = 300;
  const TileProblem start(kUsers, n_factors, kItems);
  Rows users = widened(start.factors.users);
  Rows items = widened(start.factors.items);
  std::vector<detail::Factors> moved;
  for (int trial = 0; trial < trials; ++trial) {
    TileProblem problem(kUsers, n_factors, kItems);
    const Indices order = Random(trial, Stream::kSynthetic).permutation(kItems / 2);
    for (std::size_t at = 0; at < order.size(); ++at) {
      problem.rivals.items[at] = start.rivals.items[order[at]];
      problem.rivals.weights[at] = start.rivals.weights[order[at]];
    }
    problem.step(table, 1e12F, 0, 1e6F);
    moved.push_back(std::move(problem.factors));
  }
  const auto loss = [&] { return plain_target_loss(users, items, start.targets, start.rivals); };
  const auto error_of = [&](Rows& before, detail::Matrix detail::Factors::* side, std::int64_t every) {
    double distance = 0;
    double length = 0;
    for (std::int64_t row = 0; row < static_cast<std::int64_t>(before.size()); row += every) {
      double& value = before[row][row % n_factors];
      double move = 0;
      for (const detail::Factors& after : moved) move += (value - (after.*side).row(row)[row % n_factors]) / trials;
      const double slope = central_difference(value, loss);
      distance += std::pow(move - slope, 2);
      length += slope * slope;
    }
    return distance / length;
  };
  return std::max(error_of(users, &detail::Factors::users, 1), error_of(items, &detail::Factors::items, 10));
}

TEST(a_tile_with_many_rivals_steps_along_the_gradient_on_average) {
  for (const kernels::Table* table : kernels::available()) {
    for (const std::int64_t n_factors : {20, 64}) {
      // Noise falls as 1 / trials, and a bias would stay.
      for (const int trials : {1, 400}) CHECK(sampled_gradient_error(*table, n_factors, trials) < 0.3 / trials);
    }
  }
}

TEST(a_tile_moves_a_user_by_at_most_the_rate_and_stays_finite_on_huge_scores) {
  TileProblem problem(64, 16);
  for (std::int32_t item = 0; item < TileProblem::kItems; ++item) problem.factors.items.row(item)[0] *= 1e4F;
  const Rows before = widened(problem.factors.users);
  CHECK(std::isfinite(problem.step(kernels::active(), 1e-3F, 0, 0.25F)));
  for (std::int64_t user = 0; user < 64; ++user) {
    double squares = 0;
    for (std::int64_t at = 0; at < 16; ++at)
      squares += std::pow(problem.factors.users.row(user)[at] - before[user][at], 2);
    CHECK(std::sqrt(squares / 16) <= 0.2501);
  }
}

TEST(one_users_loss_has_the_gradient_of_finite_differences) {
  const TileProblem problem(1, 21);
  const Indices targeted{1, 2, 7, 8, 11};
  const std::vector<float> weights{1.5F, 0.5F, -1, -2, 0};
  std::vector<Entry> targets(targeted.size());
  for (std::size_t at = 0; at < targeted.size(); ++at) targets[at] = {0, targeted[at], weights[at]};
  Rows users = widened(problem.factors.users);
  const Rows items = widened(problem.factors.items);
  const auto plain = [&] {
    return plain_target_loss(users, items, targets, problem.rivals) +
           (0.35 * std::inner_product(users[0].begin(), users[0].end(), users[0].begin(), 0.0));
  };
  std::vector<double> gradient(21);
  CHECK_NEAR(detail::UserLoss(problem.factors.items, targeted, weights, problem.rivals, 0.7)(users[0], gradient),
             plain(), 1e-3);
  for (std::size_t factor = 0; factor < 21; ++factor)
    CHECK_NEAR(gradient[factor], central_difference(users[0][factor], plain), 1e-3);
}

TEST(rivals_come_from_the_targets_group_and_count_each_other_item_once_on_average) {
  const Indices counts{400, 1, 0, 30, 2, 1, 90, 5, 1, 1, 7, 3};
  const RunContext context = on_threads(1);
  detail::Run run(context);
  detail::Strata strata(counts);
  std::vector<kernels::RankRow> states(counts.size());
  Rivals rivals;
  constexpr int kDeals = 40000;
  for (const std::int32_t target : {0, 1}) {
    std::vector<double> weights(counts.size());
    for (int deal = 0; deal < kDeals; ++deal) {
      strata.partition(3, deal, run);
      const std::int32_t group = strata.group_of_item()[target];
      strata.draw(group, 4, states.data(), rivals);
      for (std::size_t at = 0; at < rivals.items.size(); ++at) {
        CHECK(strata.group_of_item()[rivals.items[at]] == group);
        weights[rivals.items[at]] += rivals.weights[at] / double{kDeals};
      }
      detail::Strata::release(rivals, states.data());
    }
    for (std::int32_t item = 0; item < 12; ++item) {
      if (item != target) CHECK_NEAR(weights[item], counts[item] > 0 ? 1 : 0, 0.06);
    }
  }
}

TEST(target_weights_average_one_in_any_unit) {
  for (const float unit : {1.0F, 1e-20F, 1e20F}) {
    const std::vector<float> values{unit, 0, 4 * unit, -16 * unit};
    std::vector<float> weights(4);
    detail::weigh_targets(values, {}, detail::Confidence::kLinear, weights.data());
    for (int at = 0; at < 4; ++at) CHECK_NEAR(weights[at], values[at] / unit / 7, 1e-5);
    detail::weigh_targets(values, {}, detail::Confidence::kLog, weights.data());
    CHECK_NEAR(weights[2], 3 * std::log(2) / std::log(1.25 * 2 * 5), 1e-5);
    detail::weigh_targets(values, {}, detail::Confidence::kBinary, weights.data());
    CHECK(weights == std::vector<float>{1, 0, 1, -1});
  }
}

// Users and items fall into 8 clusters, and a user likes items of the same cluster six times as often.
struct PlantedClusters {
  PlantedClusters(std::int32_t n_users, std::int32_t n_items, double density) {
    Random random(7, Stream::kSynthetic);
    for (std::int32_t user = 0; user < n_users; ++user) {
      for (std::int32_t item = 0; item < n_items; ++item) {
        if (random.uniform() >= density * (user % 8 == item % 8 ? 6 : 1)) continue;
        users.push_back(user);
        items.push_back(item);
      }
    }
  }
  [[nodiscard]] Interactions data() const { return {{users, items, {}}, {}, {}}; }

  Indices users;
  Indices items;
};

RoBiRankOptions plain_run(int passes) {
  RoBiRankOptions options;
  options.n_factors = 8;
  options.regularization = 0.1;
  options.max_iter = passes;
  return options;
}

TEST(the_xi_bound_is_above_the_objective_and_tight_after_an_exact_step) {
  const PlantedClusters clusters(60, 40, 0.1);
  bench::PublishedRoBiRank reference(clusters.data().events, 60, 40, 8, 0.1);
  CHECK_NEAR(reference.objective(), std::log2(40), 0.01);
  for (int stage = 0; stage < 10; ++stage) {
    reference.update_factors(0.1);
    CHECK(reference.bound() > reference.objective());
    reference.update_xi();
    CHECK_NEAR(reference.bound(), reference.objective(), 1e-12);
  }
}

TEST(the_tiled_solver_reaches_the_published_schemes_objective) {
  const PlantedClusters clusters(150, 400, 0.03);  // enough for several groups, each of them sampled
  bench::PublishedRoBiRank reference(clusters.data().events, 150, 400, 8, 0.1);
  constexpr int kStages = 15;
  for (int left = kStages; left > 0; --left) {
    for (int pass = 0; pass < 20; ++pass) reference.update_factors(0.05 * left / kStages);
    reference.update_xi();
  }
  const double published = reference.objective();
  CHECK(published < std::log2(400) - 0.5);
  reference.take_factors(fit_robirank(clusters.data(), plain_run(200)));
  CHECK(reference.objective() <= published);
}

TEST(robirank_has_the_same_bits_on_any_number_of_threads) {
  const PlantedClusters clusters(1200, 1100, 0.015);
  const auto bits_on = [&](int threads) {
    const Recommender model = fit_robirank(clusters.data(), plain_run(2), on_threads(threads));
    std::vector<float> bits(model.user_factors().row(0), model.user_factors().row(1200));
    bits.insert(bits.end(), model.item_factors().row(0), model.item_factors().row(1100));
    bits.push_back(static_cast<float>(model.history().back().loss));
    return bits;
  };
  const std::vector<float> serial = bits_on(1);
  for (const int threads : {2, 3, 16, 64}) CHECK(bits_on(threads) == serial);
}

}  // namespace
}  // namespace parlearn::test
