#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "check.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/gibbs_api.hpp"
#include "linalg/cholesky.hpp"
#include "parlearn/bayesian_mf.hpp"
#include "parlearn/datasets.hpp"
#include "recommenders/bayesian_mf/draws.hpp"
#include "recommenders/bayesian_mf/product_sum.hpp"
#include "recommenders/factorization/problem.hpp"

namespace parlearn::test {
namespace {

TEST(bayesian_draws_have_their_distributions) {
  detail::Random random(0, detail::Stream::kStart);
  std::vector<float> draws(400'001);
  detail::fill_normal(draws, random);
  const auto size = static_cast<double>(draws.size());
  for (const double bound : {-3.8, -2.0, -0.1, 0.0, 1.0, 3.0, 3.8}) {
    const double share = std::erfc(-bound / std::sqrt(2.0)) / 2;
    const auto below = std::count_if(draws.begin(), draws.end(), [&](float draw) { return draw < bound; });
    CHECK_NEAR(static_cast<double>(below) / size, share, 4 * std::sqrt(share * (1 - share) / size));
  }
  double sum = 0;
  double squares = 0;
  for (int draw = 0; draw < 20'000; ++draw) {
    const double value = detail::draw_gamma(1.5, 3, random);
    sum += value;
    squares += value * value;
  }
  CHECK_NEAR(sum / 20'000, 1.5 / 3, 0.01);
  CHECK_NEAR(squares / 20'000, 1.5 * 2.5 / 9, 0.02);
}

TEST(bayesian_row_draws_have_the_moments_of_the_ridge_posterior) {
  constexpr std::int64_t kFactors = 19;  // two blocks
  constexpr std::int64_t kSize = kFactors + 1;
  constexpr std::int32_t kCount = 37;
  constexpr float kNoisePrecision = 2;
  detail::Random random(1, detail::Stream::kStart);
  detail::Side partners(kCount, kFactors);
  std::vector<std::int32_t> indices(kCount);
  std::iota(indices.begin(), indices.end(), 0);
  std::vector<float> ratings(kCount);
  detail::fill_normal(ratings, random);
  detail::fill_normal(partners.biases, random);
  for (const std::int32_t index : indices) detail::fill_normal({partners.factors.row(index), kFactors}, random);
  std::vector<float> means(32);
  std::vector<float> precisions(32);
  detail::fill_normal(means, random);
  std::iota(precisions.begin(), precisions.end(), 10.0F);

  const auto design = [&](std::int32_t index, std::int64_t at) {
    return at < kFactors ? partners.factors.row(index)[at] : 1.0;
  };
  const auto solve = [&](std::vector<double> vector) {
    const detail::DenseMatrix<double> system(kSize, kSize);
    for (std::int64_t row = 0; row < kSize; ++row) {
      system(row, row) = precisions[row];
      for (std::int64_t col = 0; col <= row; ++col) {
        for (const std::int32_t index : indices)
          system(row, col) += kNoisePrecision * design(index, row) * design(index, col);
      }
    }
    detail::solve_semidefinite(system, vector.data(), 0);
    return vector;
  };
  std::vector<double> pulls(kSize);
  for (std::int64_t at = 0; at < kSize; ++at) {
    pulls[at] = precisions[at] * means[at];
    for (const std::int32_t index : indices)
      pulls[at] += kNoisePrecision * design(index, at) * (ratings[index] - partners.biases[index]);
  }
  const std::vector<double> expected = solve(pulls);

  constexpr int kDraws = 5000;
  std::vector<float> row(32);
  std::vector<float> noise(32);
  std::vector<float> conditional(32);
  std::vector<float> residuals(kCount);
  float bias = 0;
  const kernels::RowProblem problem{indices.data(),          ratings.data(),         kCount, 1,
                                    partners.factors.row(0), partners.biases.data(), 32};
  const kernels::RowDraw draw{kFactors, means.data(), precisions.data(),  noise.data(),    kNoisePrecision,
                              -0.7F,    true,         conditional.data(), residuals.data()};
  std::vector<double> sums(kSize);
  std::vector<double> squares(kSize);
  double squared_error = 0;
  for (int step = -50; step < kDraws; ++step) {
    detail::fill_normal(noise, random);
    squared_error = kernels::active().gibbs->draw_row(problem, draw, row.data(), &bias);
    for (std::int64_t at = 0; at < kSize && step >= 0; ++at) {
      sums[at] += conditional[at];
      squares[at] += std::pow((at < kFactors ? row[at] : bias) - expected[at], 2);
    }
  }
  for (std::int64_t at = 0; at < kSize; ++at) {
    std::vector<double> unit(kSize);
    unit[at] = 1;
    CHECK_NEAR(sums[at] / kDraws, expected[at], 0.01);
    CHECK_NEAR(squares[at] / kDraws / solve(unit)[at], 1, 0.12);
  }
  CHECK_NEAR(squared_error / kernels::active().factorization.residuals(problem, row.data(), bias, residuals.data()), 1,
             1e-4);
}

TEST(bayesian_product_sum_is_exact_up_to_its_rank) {
  constexpr std::int64_t kLeft = 120;
  constexpr std::int64_t kPassive = 3;
  constexpr std::int64_t kRight = 25;
  const RunContext context;
  detail::Run run(context);
  detail::Random random(2, detail::Stream::kStart);
  detail::ProductSum sum(kLeft, kPassive, kRight, 3, 13);
  const detail::DenseMatrix<double> exact(kLeft + kPassive, kRight);
  const auto product = [](MatrixView<float> left, std::int64_t row, MatrixView<float> right, std::int64_t col) {
    return std::inner_product(left.row(row), left.row(row) + left.cols(), right.row(col), 0.0);
  };
  for (int term = 0; term < 4; ++term) {
    for (const MatrixView<float> side : {sum.left_term(), sum.right_term()}) {
      for (std::int64_t row = 0; row < side.rows(); ++row) detail::fill_normal({side.row(row), side.cols()}, random);
    }
    for (std::int64_t row = 0; row < exact.rows(); ++row) {
      for (std::int64_t col = 0; col < kRight; ++col)
        exact(row, col) += product(sum.left_term(), row, sum.right_term(), col);
    }
    (void)sum.add_term(run);
  }
  for (std::int64_t row = 0; row < exact.rows(); ++row) {
    for (std::int64_t col = 0; col < kRight; ++col)
      CHECK_NEAR(product(sum.left(), row, sum.right(), col), exact(row, col), 1e-3);
  }
}

TEST(bayesian_mf_fits_the_same_on_any_threads) {
  const Ratings ratings = make_ratings(400, 150, 8000, 0);
  const Interactions data{{ratings.users, ratings.items, ratings.values}, {}, {}};
  const auto predictions = [&](int n_jobs) {
    RunContext context;
    context.n_jobs = n_jobs;
    const Recommender model = fit_bayesian_mf(data, {16, 8, true, 0}, context);
    CHECK(model.kind() == RecommenderKind::kBayesianMf && bayesian_mf_settings(model).max_iter == 8);
    return model.predict(ratings.users, ratings.items);
  };
  const std::vector<double> serial = predictions(1);
  CHECK(serial == predictions(3));
  const double mean = std::accumulate(ratings.values.begin(), ratings.values.end(), 0.0) / 8000;
  double error = 0;
  double spread = 0;
  for (std::size_t at = 0; at < serial.size(); ++at) {
    error += std::pow(serial[at] - ratings.values[at], 2);
    spread += std::pow(mean - ratings.values[at], 2);
  }
  CHECK(error < 0.8 * spread);
}

}  // namespace
}  // namespace parlearn::test
