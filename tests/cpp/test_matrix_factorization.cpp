#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <numeric>
#include <vector>

#include "check.hpp"
#include "parlearn/datasets.hpp"
#include "parlearn/errors.hpp"
#include "parlearn/matrix_factorization.hpp"
#include "recommenders/factorization/validation.hpp"
#include "support/random.hpp"

namespace parlearn {
namespace {

using Options = MatrixFactorizationOptions;

constexpr std::array<const char*, 6> kSolvers{"sgd", "hogwild", "nomad", "als", "ccd", "ccd++"};
constexpr std::array<const char*, 4> kDeterministicSolvers{"sgd", "als", "ccd", "ccd++"};
constexpr double kNoise = 0.1;

// Ends the test, naming the solver, unless the condition holds.
#define CHECK_FOR(options, ...)                                                                                    \
  test::check(__VA_ARGS__,                                                                                         \
              ((options).solver + ", " + std::to_string((options).n_factors) + " factors: " #__VA_ARGS__).c_str(), \
              __FILE__, __LINE__)

Recommender fit(const Ratings& ratings, const Options& options, int threads = 1, const FitExtras& extras = {}) {
  return fit_matrix_factorization({ratings.events(), {}, {}}, options, {threads, {}, {}}, extras);
}

Options fixed_options(const char* solver, int n_factors, double regularization, int passes) {
  Options options;
  options.solver = solver;
  options.n_factors = n_factors;
  options.regularization = regularization;
  options.max_iter = passes;
  return options;
}

// A matrix of rank 3 and deviation about 1. Training values have noise, and test values have none.
struct Planted {
  // Either signed factors with a mean and biases, or nonnegative factors alone.
  explicit Planted(bool nonnegative) {
    detail::Random random(11, detail::Stream::kSynthetic);
    const auto draw_side = [&](int count) {
      std::vector<std::array<double, 4>> rows(count);
      for (auto& row : rows) {
        for (double& value : row) value = nonnegative ? 2 * std::pow(random.uniform(), 2) : 0.75 * random.normal();
      }
      return rows;
    };
    const auto users = draw_side(200);
    const auto items = draw_side(150);
    for (int user = 0; user < 200; ++user) {
      for (int item = 0; item < 150; ++item) {
        double value = std::inner_product(users[user].begin(), users[user].begin() + 3, items[item].begin(), 0.0);
        if (!nonnegative) value += 3 + ((users[user][3] + items[item][3]) / 2);
        const bool trains = random.uniform() < 0.4;
        Ratings& part = trains ? train : test;
        part.users.push_back(user);
        part.items.push_back(item);
        part.values.push_back(static_cast<float>(trains ? value + (kNoise * random.normal()) : value));
      }
    }
  }

  [[nodiscard]] double test_error(const Recommender& model) const {
    const std::vector<double> predicted = model.predict(test.users, test.items, {1, {}, {}});
    double squares = 0;
    for (std::size_t at = 0; at < predicted.size(); ++at) squares += std::pow(predicted[at] - test.values[at], 2);
    return std::sqrt(squares / static_cast<double>(predicted.size()));
  }

  Ratings train;
  Ratings test;
};

std::vector<float> factors_of(const Recommender& model) {
  std::vector<float> values;
  for (const MatrixView<const float> side : {model.user_factors(), model.item_factors()}) {
    for (std::int64_t row = 0; row < side.rows(); ++row) {
      values.insert(values.end(), side.row(row), side.row(row) + side.cols());
    }
  }
  return values;
}

std::vector<std::uint32_t> bits_of(const Recommender& model) {
  std::vector<float> values = factors_of(model);
  values.insert(values.end(), model.user_biases().begin(), model.user_biases().end());
  values.insert(values.end(), model.item_biases().begin(), model.item_biases().end());
  std::vector<std::uint32_t> bits(values.size());
  std::memcpy(bits.data(), values.data(), values.size() * sizeof(float));
  return bits;
}

TEST(every_solver_recovers_a_planted_matrix_to_within_its_noise) {
  const Planted data(false);
  for (const char* solver : kSolvers) {
    for (const int n_factors : {5, 20}) {  // one block of coordinates, and more
      const Options options = fixed_options(solver, n_factors, 0.015, 60);
      CHECK_FOR(options, data.test_error(fit(data.train, options, 2)) < kNoise);
    }
  }
}

TEST(every_solver_recovers_a_planted_matrix_with_searched_settings) {
  const Planted data(false);
  for (const char* solver : kSolvers) {
    Options options;
    options.solver = solver;
    options.n_factors = 8;
    CHECK_FOR(options, data.test_error(fit(data.train, options)) < kNoise);
  }
}

TEST(a_short_run_of_sgd_has_a_lighter_penalty_in_its_first_pass_only) {
  const Planted data(false);
  const auto with_same_biases = [&](double regularization) {
    Options options = fixed_options("sgd", 5, regularization, 4);
    options.bias_regularization = 0.05;
    return fit(data.train, options).history();
  };
  const std::vector<Progress> heavy = with_same_biases(1);
  const std::vector<Progress> heavier = with_same_biases(100);
  CHECK(heavy[0].loss == heavier[0].loss && heavy[1].loss < heavier[1].loss);
  for (const int passes : {1, 4}) {
    const Recommender model = fit(data.train, fixed_options("sgd", 5, 100, passes));
    for (const float factor : factors_of(model)) CHECK(std::abs(factor) < 1e-3);
  }
}

// Large enough that the grid has work for several threads at once.
TEST(racing_solvers_keep_up_with_sgd_on_many_threads) {
  const Ratings ratings = make_ratings(2000, 1500, 100000);
  const double loss = fit(ratings, fixed_options("sgd", 8, 0.05, 4), 4).history().back().loss;
  for (const char* solver : {"hogwild", "nomad"}) {
    const Options options = fixed_options(solver, 8, 0.05, 4);
    CHECK_FOR(options, fit(ratings, options, 4).history().back().loss < 1.05 * loss);
  }
}

TEST(nonnegative_solvers_recover_a_nonnegative_matrix) {
  const Planted data(true);
  for (const char* solver : {"sgd", "hogwild", "nomad", "ccd", "ccd++"}) {
    Options options = fixed_options(solver, 5, 0.01, 100);
    options.nonnegative = true;
    options.biases = false;
    const Recommender model = fit(data.train, options);
    const std::vector<float> factors = factors_of(model);
    CHECK_FOR(options, *std::min_element(factors.begin(), factors.end()) >= 0);
    CHECK_FOR(options, data.test_error(model) < kNoise);
    CHECK(model.global_bias() == 0);
    for (const float bias : model.user_biases()) CHECK(bias == 0);
    for (const float bias : model.item_biases()) CHECK(bias == 0);
  }
}

TEST(every_solver_shrinks_a_full_matrixs_singular_values_by_the_penalty) {
  // Columns of a Hadamard matrix are the singular vectors.
  constexpr int kSide = 32;
  const auto cell = [](unsigned user, unsigned item, double shrink) {
    const auto sign = [&](unsigned bit) { return ((user ^ item) & bit) == 0 ? 1.0 / kSide : -1.0 / kSide; };
    const auto shrunk = [&](double singular_value) { return std::max(0.0, singular_value - shrink); };
    return (shrunk(100) * sign(1)) + (shrunk(60) * sign(2)) + (shrunk(10) * sign(4));
  };
  Ratings ratings;
  for (int at = 0; at < kSide * kSide; ++at) {
    ratings.users.push_back(at / kSide);
    ratings.items.push_back(at % kSide);
    ratings.values.push_back(static_cast<float>(cell(at / kSide, at % kSide, 0)));
  }
  for (const char* solver : kSolvers) {
    for (const int n_factors : {4, 20}) {
      Options options = fixed_options(solver, n_factors, 20, 400);
      options.regularization_exponent = 0;
      options.biases = false;
      const std::vector<double> predicted = fit(ratings, options).predict(ratings.users, ratings.items, {1, {}, {}});
      for (int at = 0; at < kSide * kSide; ++at) {
        CHECK_FOR(options, std::abs(predicted[at] - cell(at / kSide, at % kSide, 20)) < 0.05);
      }
    }
  }
}

TEST(a_crushing_penalty_leaves_no_factors) {
  const Planted data(false);
  for (const char* solver : kSolvers) {
    for (const int n_factors : {5, 20}) {
      const Options options = fixed_options(solver, n_factors, 1e20, 20);
      for (const float factor : factors_of(fit(data.train, options))) CHECK_FOR(options, std::abs(factor) < 1e-6);
    }
  }
}

TEST(deterministic_solvers_give_the_same_bits_on_any_threads) {
  const Ratings ratings = make_ratings(6000, 1500, 200000, 2);
  for (const auto& [solver, n_factors] : {std::pair{"sgd", 20}, {"als", 4}, {"als", 20}, {"ccd", 20}, {"ccd++", 3}}) {
    Options options = fixed_options(solver, n_factors, 0.05, 2);
    const Recommender serial = fit(ratings, options);
    for (const int threads : {2, 3, 16, 64}) {
      const Recommender parallel = fit(ratings, options, threads);
      CHECK_FOR(options, bits_of(parallel) == bits_of(serial));
      CHECK_FOR(options, parallel.history().back().loss == serial.history().back().loss);
    }
    options.random_state = 1;
    CHECK_FOR(options, bits_of(fit(ratings, options)) != bits_of(serial));
  }
}

TEST(a_search_gives_the_same_bits_on_any_threads_and_from_its_settings) {
  const Ratings ratings = make_ratings(500, 200, 22000, 3);
  for (const char* solver : kDeterministicSolvers) {
    for (const bool penalty_given : {false, true}) {
      Options options;
      options.solver = solver;
      options.n_factors = 4;
      options.random_state = 5;
      if (penalty_given) options.regularization = 0.05;
      const Recommender searched = fit(ratings, options);
      CHECK(searched.history().front().stage == "search" && searched.n_events() == 22000);
      CHECK_FOR(options, bits_of(fit(ratings, options, 3)) == bits_of(searched));

      const Options settings = matrix_factorization_settings(searched);
      const Recommender again = fit(ratings, settings);
      CHECK_FOR(options, bits_of(again) == bits_of(searched));
      CHECK(again.history().front().stage == "fit" && static_cast<int>(again.history().size()) == settings.max_iter);
    }
  }
}

TEST(bad_options_are_refused_by_name) {
  const Ratings ratings{{0, 1}, {1, 0}, {1, 2}};
  const auto fit_with = [&](auto member, auto value, const char* solver = "auto") {
    Options options;
    options.solver = solver;
    options.*member = value;
    return fit(ratings, options);
  };
  using Error = std::invalid_argument;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  CHECK_THROWS(Error, "n_factors must be at least 1, got 0", fit_with(&Options::n_factors, 0));
  CHECK_THROWS(Error, "max_iter must be at least 1, got -3", fit_with(&Options::max_iter, -3));
  CHECK_THROWS(Error, "regularization must be finite and at least 0, got -1", fit_with(&Options::regularization, -1));
  CHECK_THROWS(Error, "got nan", fit_with(&Options::regularization, std::nan("")));
  CHECK_THROWS(Error, "bias_regularization must be finite", fit_with(&Options::bias_regularization, kInfinity));
  CHECK_THROWS(Error, "regularization_exponent must be from 0 to 1", fit_with(&Options::regularization_exponent, 1.5));
  CHECK_THROWS(Error, "bias_regularization_exponent must be", fit_with(&Options::bias_regularization_exponent, -0.5));
  CHECK_THROWS(Error, "learning_rate must be finite and above 0", fit_with(&Options::learning_rate, 0));
  CHECK_THROWS(Error, "'ccd++'; got 'SGD'", fit_with(&Options::solver, "SGD"));
  CHECK_THROWS(Error, "solver 'ccd' takes no learning_rate", fit_with(&Options::learning_rate, 0.1, "ccd"));
  CHECK_THROWS(Error, "'als' cannot keep factors nonnegative", fit_with(&Options::nonnegative, true, "als"));
  CHECK_THROWS(MemoryLimitError, "with n_factors=9223372036854775807 needs",
               fit_with(&Options::n_factors, std::numeric_limits<std::int64_t>::max()));

  Options options;
  options.biases = false;
  options.bias_regularization = 1;
  CHECK_THROWS(Error, "bias_regularization needs biases", fit(ratings, options));
  CHECK_THROWS(Error, "warm_start needs the earlier model's n_factors, 2; got 64",
               fit(ratings, {}, 1, {{}, fit_with(&Options::n_factors, 2)}));
}

TEST(bad_events_are_refused_by_name) {
  using Error = std::invalid_argument;
  CHECK_THROWS(Error, "there are no events", fit({}, {}));
  CHECK_THROWS(Error, "differ in length", fit({{0, 1}, {0}, {1, 2}}, {}));
  CHECK_THROWS(Error, "event 1 (counting from 0) has the value nan", fit({{0, 1}, {0, 0}, {1, std::nanf("")}}, {}));
  CHECK_THROWS(Error, "user index -1", fit({{kUnknown}, {0}, {1}}, {}));
  CHECK_THROWS(Error, "user index 1 and item index 2 occurs more than once",
               fit({{1, 0, 1}, {2, 2, 2}, {1, 2, 3}}, {}));
  const Ratings ratings{{0, 1}, {1, 0}, {1, 2}};
  CHECK_THROWS(Error, "item index 1, outside 0 to 0",
               fit_matrix_factorization({ratings.events(), {}, IdMap::range(1)}));
  const Ratings validation{{2}, {0}, {1}};
  CHECK_THROWS(Error, "in the validation data, event 0 (counting from 0) has user index 2",
               fit(ratings, {}, 1, {validation.events(), {}}));
}

TEST(too_large_a_step_is_reported_as_divergence) {
  Options options = fixed_options("sgd", 5, 0.01, 5);
  options.learning_rate = 1000;
  CHECK_THROWS(DivergenceError, "lower learning_rate from 1000", fit(Planted(false).train, options));
}

// Checks that hold_out splits rows of these sizes exactly, and returns the positions that it held out.
std::vector<std::int32_t> held_positions(const std::vector<int>& row_sizes, std::uint64_t seed, int threads) {
  const int size = std::accumulate(row_sizes.begin(), row_sizes.end(), 0);
  detail::Csr ratings(static_cast<std::int32_t>(row_sizes.size()), size, size);
  std::partial_sum(row_sizes.begin(), row_sizes.end(), ratings.offsets.begin() + 1);
  std::iota(ratings.indices.begin(), ratings.indices.end(), 0);
  std::iota(ratings.values.begin(), ratings.values.end(), 0.5F);
  const RunContext context{threads, {}, {}};
  detail::Run run(context);
  std::vector<detail::Entry> held_out;
  const detail::Csr rest = hold_out(ratings, seed, held_out, run);
  CHECK(rest.rows == ratings.rows && rest.cols == ratings.cols && rest.offsets[0] == 0);

  std::vector<std::int32_t> positions;
  std::int64_t kept = 0;
  for (std::int32_t row = 0; row < ratings.rows; ++row) {
    for (auto at = static_cast<std::int32_t>(ratings.offsets[row]); at < ratings.offsets[row + 1]; ++at) {
      if (positions.size() < held_out.size() && held_out[positions.size()].col == at) {
        CHECK(held_out[positions.size()].row == row && held_out[positions.size()].value == ratings.values[at]);
        positions.push_back(at);
      } else {
        CHECK(kept < rest.size() && rest.indices[kept] == at && rest.values[kept] == ratings.values[at]);
        ++kept;
      }
    }
    CHECK(rest.offsets[row + 1] == kept);
  }
  CHECK(kept == rest.size() && positions.size() == held_out.size());
  return positions;
}

TEST(hold_out_partitions_the_ratings_exactly) {
  CHECK(held_positions({0, 9, 0}, 1, 1).empty());
  CHECK(held_positions({0, 200, 0, 7, 0}, 1, 1).size() == 20);
  detail::Random random(6, detail::Stream::kSynthetic);
  std::vector<int> row_sizes(70000);
  for (int& size : row_sizes) size = static_cast<int>(random.below(15));
  const std::vector<std::int32_t> serial = held_positions(row_sizes, 1, 1);
  CHECK(static_cast<int>(serial.size()) == std::accumulate(row_sizes.begin(), row_sizes.end(), 0) / 10);
  for (const int threads : {2, 3, 16, 64}) CHECK(held_positions(row_sizes, 1, threads) == serial);
  CHECK(held_positions(row_sizes, 2, 1) != serial);
  // Large data gives less than a tenth.
  CHECK(held_positions(std::vector<int>(3001, 1001), 1, 3).size() < 220000);
}

}  // namespace
}  // namespace parlearn
