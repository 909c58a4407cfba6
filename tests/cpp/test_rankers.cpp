#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <memory>
#include <vector>

#include "check.hpp"
#include "linalg/lbfgs.hpp"
#include "parlearn/errors.hpp"
#include "parlearn/model_file.hpp"
#include "recommenders/base/descending_order.hpp"
#include "recommenders/feature_rankers/bilinear_loss.hpp"
#include "recommenders/feature_rankers/graded_queries.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

using Vector = std::vector<double>;

Vector seeded_normals(std::int64_t size, std::uint64_t seed, double deviation = 1) {
  Random random(seed, Stream::kSynthetic);
  Vector values(size);
  for (double& value : values) value = deviation * random.normal();
  return values;
}

// Normal features of which about half are 0, in both storages.
struct Table {
  Table(std::int64_t rows, std::int64_t cols, std::uint64_t seed) : values(seeded_normals(rows * cols, seed)) {
    for (std::int64_t at = 0; at < rows * cols; ++at) {
      values[at] = std::max(values[at], 0.0);
      if (values[at] > 0) {
        indices.push_back(static_cast<std::int32_t>(at % cols));
        stored.push_back(values[at]);
      }
      if ((at + 1) % cols == 0) offsets.push_back(static_cast<std::int64_t>(stored.size()));
    }
    dense = MatrixView<double>(values.data(), rows, cols);
    sparse = SparseView{rows, cols, offsets, indices, stored};
  }

  Vector values;
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int32_t> indices;
  Vector stored;
  FeatureMatrix dense;
  FeatureMatrix sparse;
};

// Grades from -1 to 2 that follow the first feature, with the queries' rows interleaved.
struct Documents {
  Documents(std::int64_t n_queries, std::int64_t length) : table(n_queries * length, 11, 1) {
    const Vector noise = seeded_normals(n_queries * length, 2);
    for (std::int64_t row = 0; row < n_queries * length; ++row) {
      grades.push_back(std::clamp(std::round(table.values[row * 11] + (0.5 * noise[row])), -1.0, 2.0));
      queries.push_back(-7 * (row % n_queries));
    }
  }
  [[nodiscard]] QueryDocuments view(bool sparse = false) const {
    return {sparse ? table.sparse : table.dense, grades, queries};
  }

  Table table;
  Vector grades;
  std::vector<std::int64_t> queries;
};

struct Clicks {
  Clicks(std::int32_t n_users, std::int32_t n_items) {
    Random random(3, Stream::kSynthetic);
    for (std::int32_t pair = 0; pair < n_users * n_items; ++pair) {
      if (random.uniform() > 0.2) continue;
      users.push_back(pair / n_items);
      items.push_back(pair % n_items);
      values.push_back(random.uniform() < 0.2 ? -0.5 : 0.1 + random.uniform());
    }
  }
  [[nodiscard]] Events events() const { return {users, items, values}; }

  std::vector<std::int32_t> users;
  std::vector<std::int32_t> items;
  Vector values;
};

void check_gradient(const RankingLoss& loss, Vector point) {
  constexpr double kStep = 2e-3;
  Vector gradient(point.size());
  const double value = loss.evaluate(point, &gradient);
  CHECK(loss.evaluate(point, nullptr) == value);
  double largest = 0;
  for (const double slope : gradient) largest = std::max(largest, std::abs(slope));
  CHECK(largest > 1);
  for (std::size_t at = 0; at < point.size(); ++at) {
    point[at] += kStep;
    const double above = loss.evaluate(point, nullptr);
    point[at] -= 2 * kStep;
    const double below = loss.evaluate(point, nullptr);
    point[at] += kStep;
    CHECK_NEAR(gradient[at], (above - below) / (2 * kStep), 3e-4 * largest);
  }
}

double plain_loss(const Vector& scores, const Vector& weights) {
  double loss = 0;
  for (std::size_t own = 0; own < scores.size(); ++own) {
    long double bound = 1;
    for (std::size_t other = 0; other < scores.size(); ++other) {
      const long double lead = (weights[own] > 0 ? 1 : -1) * (scores[other] - scores[own]);
      if (other != own) bound += std::log2(1 + std::exp2(lead));
    }
    loss += std::abs(weights[own]) * static_cast<double>(std::log2(bound));
  }
  return loss;
}

TEST(ranker_list_loss_and_slopes_match_the_plain_formula) {
  const RunContext context;
  Run run(context);
  StopPoll poll(run, 0);
  ListLoss list;
  for (const std::int64_t length : {2, 7, 8, 41}) {
    for (const double deviation : {0.0, 1.0, 18.0, 500.0}) {
      Vector scores = seeded_normals(length, 4, deviation);
      for (double& score : scores) score += 1e4;
      const Vector weights = seeded_normals(length, 5);
      list.rival_scores = scores;
      list.targets.clear();
      double total_weight = 0;
      for (std::int64_t at = 0; at < length; ++at) {
        list.targets.push_back({weights[at], scores[at], true});
        total_weight += std::abs(weights[at]);
      }
      const double loss = list.evaluate(length, true, poll);
      CHECK_NEAR(loss, plain_loss(scores, weights), 1e-9);
      if (deviation == 0) CHECK_NEAR(loss, total_weight * std::log2(length), 1e-9);
      for (std::int64_t at = 0; at < std::min<std::int64_t>(length, 8); ++at) {
        Vector moved = scores;
        moved[at] += 1e-4;
        const double above = plain_loss(moved, weights);
        moved[at] -= 2e-4;
        CHECK_NEAR(list.rival_slopes[at] + list.targets[at].slope, (above - plain_loss(moved, weights)) / 2e-4, 1e-5);
      }
    }
  }
}

TEST(ranker_linear_gradient_matches_finite_differences) {
  const RunContext context;
  Run run(context);
  const Documents documents(9, 13);
  for (const bool sparse : {false, true}) {
    const QueryDocuments data = documents.view(sparse);
    const RowGroups groups = queries_with_distinct_grades(data, run);
    const GradedQueries queries(data, groups, measure_columns(data.features, groups, run).factors, run);
    const RankingLoss loss = queries.loss(all_ids(queries.size()), run);
    CHECK_NEAR(loss.evaluate(Vector(11), nullptr), loss.total_weight * std::log2(13), 1e-9);
    check_gradient(loss, seeded_normals(11, 6));
  }
}

TEST(ranker_bilinear_gradient_matches_finite_differences) {
  const RunContext context;
  Run run(context);
  const Clicks clicks(37, 30);
  for (const std::int64_t user_cols : {2, 5}) {  // either side is the wider
    for (const std::int64_t n_rivals : {9, 30}) {
      const Table user_table(37, user_cols, 7);
      const Table item_table(30, 4, 8);
      const BilinearScores::Source users{user_table.sparse, all_ids(37), "users"};
      const BilinearScores::Source items{n_rivals == 9 ? item_table.dense : item_table.sparse, all_ids(30), "items"};
      const BilinearScores scores(users, items, run);
      const auto lists =
          std::make_shared<RivalLists>(sort_into_rows(clicks.events(), 37, 30, 0, run), all_ids(30), n_rivals, 0, run);
      const RankingLoss loss = scores.training_loss(lists);
      const Vector point = seeded_normals((user_cols + 1) * 5, 9, 0.5);
      CHECK_NEAR(loss.evaluate(Vector(point.size()), nullptr), loss.total_weight * std::log2(30), 1e-6);
      CHECK_NEAR(scores.held_out_loss(lists).evaluate(point, nullptr), loss.evaluate(point, nullptr), 1e-4);
      check_gradient(loss, point);
    }
  }
}

TEST(ranker_sampled_rivals_estimate_the_exact_loss) {
  const RunContext context;
  Run run(context);
  const Clicks clicks(320, 200);
  Matrix users(320, 1);
  Matrix items(200, 1);
  for (std::int64_t user = 0; user < 320; ++user) *users.row(user) = 1;
  // Scores that follow the index expose a sample that favours either end.
  for (std::int64_t item = 0; item < 200; ++item) *items.row(item) = static_cast<float>(item) / 50;
  const auto loss_with = [&](std::int64_t n_rivals) {
    return RivalLists(sort_into_rows(clicks.events(), 320, 200, 0, run), all_ids(200), n_rivals, 0, run)
        .evaluate(users, items, WhichSide::kUsers, nullptr, run);
  };
  CHECK(loss_with(50) != loss_with(200));
  CHECK_NEAR(loss_with(50) / loss_with(200), 1, 0.006);
}

TEST(lbfgs_follows_rosenbrocks_valley_and_says_when_it_has_not_arrived) {
  const RunContext context;
  Run run(context);
  const auto valley = [](const Vector& at, Vector& gradient) {
    const double wall = at[1] - (at[0] * at[0]);
    gradient = {(-400 * at[0] * wall) - (2 * (1 - at[0])), 200 * wall};
    return at[0] > 3 ? NAN : (100 * wall * wall) + ((1 - at[0]) * (1 - at[0]));
  };
  const Vector curvature{1, 1};
  Vector point{-1.2, 1};
  CHECK(!minimize_lbfgs(valley, point, {3, curvature, 1e-9, {}}, run).converged);
  const LbfgsResult result = minimize_lbfgs(valley, point, {100, curvature, 1e-9, {}}, run);
  CHECK(result.converged && result.n_iter < 70);
  CHECK_NEAR(point[0], 1, 1e-8);
  CHECK_NEAR(point[1], 1, 1e-8);
}

TEST(lbfgs_takes_one_step_given_the_true_curvature) {
  const RunContext context;
  Run run(context);
  Vector curvature = seeded_normals(70'000, 10, 4);
  for (double& value : curvature) value = std::exp(value);
  const auto bowl = [&](const Vector& at, Vector& gradient) {
    double value = 0;
    for (std::size_t index = 0; index < at.size(); ++index) {
      gradient[index] = curvature[index] * (at[index] - 1);
      value += gradient[index] * (at[index] - 1) / 2;
    }
    return value;
  };
  Vector point(curvature.size());
  const LbfgsResult result = minimize_lbfgs(bowl, point, {5, curvature, 1e-6, {}}, run);
  CHECK(result.converged && result.n_iter == 1);
  CHECK_NEAR(point.back(), 1, 1e-12);
}

TEST(rankers_serve_and_round_trip_from_cpp) {
  const auto path = std::filesystem::temp_directory_path() / ("parlearn-ranker-" + std::to_string(getpid()));
  const Documents documents(30, 20);
  const LinearRanker linear = fit_linear_ranker(documents.view(true));
  const Vector scores = linear.predict(documents.table.dense);
  CHECK(linear.converged() && ndcg_score(documents.grades, scores, documents.queries) > 0.8);
  save(linear, path);
  CHECK(load<LinearRanker>(path).predict(documents.table.sparse) == scores);
  CHECK_THROWS(ModelFileError, "linear_ranker", load<BilinearRanker>(path));
  CHECK_THROWS(ModelFileError, "linear_ranker", load(path));

  const Clicks clicks(20, 30);
  const Table items(30, 4, 8);
  const BilinearRanker trained = fit_bilinear_ranker({clicks.events(), {}, {}}, {{}, FeatureTable{items.dense, {}}});
  const FeatureTable twin{MatrixView<const double>(items.values.data(), 1, 4), IdMap(std::vector<std::int64_t>{99})};
  save(trained.with_features({{}, twin}), path);
  const BilinearRanker model = load<BilinearRanker>(path);
  std::filesystem::remove(path);
  const std::vector<std::int32_t> users{5, 5};
  const Vector pair = model.predict(users, std::vector<std::int32_t>{0, model.item_ids().find(99)});
  CHECK(pair[0] == pair[1] && pair[0] != 0);
  CHECK(model.recommend(users).items.size() == 20);
  CHECK(evaluate(model, {clicks.events(), {}, {}}).seen_pairs == static_cast<std::int64_t>(clicks.users.size()));
  CHECK_THROWS(std::invalid_argument, "items[1] is unknown", model.predict(users, std::vector<std::int32_t>{0, -1}));
  CHECK_THROWS(std::invalid_argument, "users[0]", model.recommend(std::vector<std::int32_t>{20}));
}

TEST(rankers_golden_files_open_in_cpp) {
  const std::filesystem::path folder = std::filesystem::path(PARLEARN_GOLDEN_DIR) / "v1";
  const Vector row{1, 2, 3};
  const LinearRanker linear = load<LinearRanker>(folder / "linear_ranker.model");
  CHECK_NEAR(linear.predict(MatrixView<const double>(row.data(), 1, 3))[0], -0.20961360823569297, 1e-9);
  const BilinearRanker bilinear = load<BilinearRanker>(folder / "bilinear_ranker.model");
  const std::vector<std::int32_t> user{bilinear.user_ids().find("zoë")};
  CHECK_NEAR(bilinear.predict(user, std::vector<std::int32_t>{bilinear.item_ids().find(-5)})[0], -0.60040839, 1e-6);
}

}  // namespace
}  // namespace parlearn::detail
