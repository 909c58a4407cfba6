// DSGD and NOMAD on shares of the users, against one process.
#include <cmath>
#include <utility>
#include <vector>

#include "job.hpp"
#include "parlearn/errors.hpp"
#include "user_range.hpp"

namespace parlearn::test {
namespace {

using detail::Run;

MatrixFactorizationOptions fixed_options(const char* solver, int passes) {
  MatrixFactorizationOptions options;
  options.solver = solver;
  options.n_factors = 8;
  options.regularization = 0.12;  // an overfitted model would depend much on the order of its steps
  options.max_iter = passes;
  return options;
}

// Takes every tenth rating out.
UserRange split_off(UserRange& all) {
  UserRange test{{}, all.n_users, all.n_items};
  Ratings rest;
  for (std::size_t event = 0; event < all.ratings.users.size(); ++event) {
    Ratings& to = event % 10 == 0 ? test.ratings : rest;
    to.users.push_back(all.ratings.users[event]);
    to.items.push_back(all.ratings.items[event]);
    to.values.push_back(all.ratings.values[event]);
  }
  all.ratings = std::move(rest);
  return test;
}

double mean_square(const Recommender& model, const Ratings& ratings) {
  const std::vector<double> predictions = model.predict(ratings.users, ratings.items, one_thread());
  double squares = 0;
  for (std::size_t at = 0; at < predictions.size(); ++at) squares += std::pow(predictions[at] - ratings.values[at], 2);
  return squares / static_cast<double>(predictions.size());
}

// Fits this rank's share, and checks that all ranks have the same items and losses, and `expected` as the test RMSE.
Recommender check_fit(const UserRange& train, const UserRange& test, const MatrixFactorizationOptions& options,
                      double expected, double tolerance, Run& run, const FitExtras& extras = {}) {
  Recommender model = fit_on_ranks(train.share(run.ranks()).data(), options, extras, run);
  const Ratings own = test.share(run.ranks()).ratings;
  const double squares = own.users.empty() ? 0 : mean_square(model, own);
  CHECK_NEAR(std::sqrt(run.ranks().mean(squares, static_cast<double>(own.users.size()))), expected, tolerance);
  std::vector<float> common = numbers_of(model.item_factors(), model.item_biases());
  for (const Progress& pass : model.history()) common.push_back(static_cast<float>(pass.loss));
  std::vector<float> of_rank_0 = common;
  run.ranks().broadcast(of_rank_0.data(), static_cast<std::int64_t>(common.size()));
  CHECK(common == of_rank_0);
  return model;
}

double error_alone(const UserRange& train, const UserRange& test, const MatrixFactorizationOptions& options) {
  return std::sqrt(mean_square(fit_alone(train, options), test.ratings));
}

TEST(sgd_on_ranks_is_as_accurate_as_one_process) {
  UserRange train = all_users(600, 200, 30'000);
  const UserRange test = split_off(train);
  const double expected = error_alone(train, test, fixed_options("sgd", 12));
  for (const char* solver : {"dsgd", "nomad"}) {
    on_every_size(1, [&](Run& run) {
      CHECK(check_fit(train, test, fixed_options(solver, 12), expected, 0.008, run).history().size() == 12);
    });
  }
}

TEST(sgd_allows_more_ranks_than_items_or_users) {
  for (const UserRange& all : {all_users(60, 3, 100), all_users(3, 60, 100)}) {
    const double expected = error_alone(all, all, fixed_options("sgd", 10));
    for (const char* solver : {"dsgd", "nomad"}) {
      on_ranks(5, 2, [&](Run& run) { check_fit(all, all, fixed_options(solver, 10), expected, 0.05, run); });
    }
  }
}

TEST(dsgd_gives_the_same_bits_at_any_thread_counts_with_or_without_validation) {
  const UserRange all = all_users(3000, 800, 200'000);
  std::vector<float> expected;
  for (const int threads : {1, 2, 3, 16, 64}) {
    on_ranks(2, threads, [&](Run& run) {
      const UserRange own = all.share(run.ranks());
      FitExtras extras;
      if (threads == 3) extras.validation = own.ratings.events();
      const Recommender model = fit_on_ranks(own.data(), fixed_options("dsgd", 3), extras, run);
      std::vector<float> numbers = numbers_of(model.item_factors(), model.item_biases());
      for (const float number : numbers_of(model.user_factors(), model.user_biases())) numbers.push_back(number);
      if (threads == 1) expected = numbers;
      CHECK(numbers == expected);
    });
  }
}

TEST(sgd_on_ranks_chooses_settings_and_stops_early) {
  UserRange train = all_users(400, 150, 20'000);
  const UserRange test = split_off(train);
  for (const bool open_penalty : {true, false}) {
    MatrixFactorizationOptions options = fixed_options("sgd", 1);
    options.max_iter.reset();
    if (open_penalty) options.regularization.reset();
    const double expected = error_alone(train, test, options);
    for (const char* solver : {"dsgd", "nomad"}) {
      options.solver = solver;
      on_ranks(3, 1, [&](Run& run) { check_fit(train, test, options, expected, 0.015, run); });
    }
  }
}

TEST(nomad_on_ranks_reports_every_lap_and_validates_a_few) {
  const UserRange all = all_users(200, 80, 4000);
  on_ranks(2, 1, [&](Run& run) {
    const UserRange own = all.share(run.ranks());
    const Recommender model =
        fit_on_ranks(own.data(), fixed_options("nomad", 7), {own.ratings.events(), std::nullopt}, run);
    CHECK(model.history().size() == 7);
    for (const Progress& pass : model.history()) {
      CHECK(pass.validation.has_value() == (pass.iteration == 5 || pass.iteration == 7));
    }
    const double error =
        std::sqrt(run.ranks().mean(mean_square(model, own.ratings), static_cast<double>(own.ratings.users.size())));
    CHECK_NEAR(model.history().back().validation.value_or(0), error, 1e-5);
    CHECK_NEAR(model.history().back().loss, error, 0.03);
  });
}

TEST(sgd_raises_divergence_and_refuses_hogwild_on_all_ranks) {
  const UserRange all = all_users(200, 80, 4000);
  on_transport(3, [&](detail::Transport& transport) {
    const RunContext context = one_thread();
    Run run(context, &transport);
    const auto fit = [&](const char* solver) {
      MatrixFactorizationOptions options = fixed_options(solver, 1000);
      options.learning_rate = 1000;
      run.ranks().collective_scope("test", [&] { fit_on_ranks(all.share(run.ranks()).data(), options, {}, run); });
    };
    CHECK_THROWS(DivergenceError, "lower learning_rate", fit("dsgd"));
    CHECK_THROWS(DivergenceError, "lower learning_rate", fit("nomad"));
    CHECK_THROWS(std::invalid_argument, "'hogwild' needs shared memory", fit("hogwild"));
  });
}

}  // namespace
}  // namespace parlearn::test
