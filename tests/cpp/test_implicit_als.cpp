#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "check.hpp"
#include "core/dense.hpp"
#include "kernels/dispatch.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/symmetric_eigen.hpp"
#include "parlearn/implicit_als.hpp"
#include "recommenders/implicit_als/basis.hpp"
#include "recommenders/implicit_als/exact_solver.hpp"
#include "recommenders/implicit_als/row_solver.hpp"
#include "support/random.hpp"

namespace parlearn::test {
namespace {

using detail::Matrix;
using detail::Random;
using detail::Stream;

Matrix random_matrix(std::int64_t rows, std::int64_t cols, Random& random) {
  Matrix matrix(rows, cols);
  for (std::int64_t row = 0; row < rows; ++row) {
    std::generate_n(matrix.row(row), cols, [&] { return static_cast<float>(random.uniform() - 0.5); });
  }
  return matrix;
}

double dot(const float* left, const float* right, std::int64_t size) {
  return std::inner_product(left, left + size, right, 0.0);
}

// One row's problem, with likes, dislikes and zeros, and its plain solution.
struct ImplicitRowCase {
  static constexpr float kPenalty = 0.5F;

  ImplicitRowCase(const Matrix& fixed, std::int64_t count, Random& random)
      : factors(fixed),
        size(fixed.cols()),
        eigenvalues(random_matrix(1, size, random)),
        x(random_matrix(1, size, random)) {
    for (std::int64_t col = 0; col < size; ++col) eigenvalues.row(0)[col] = 2 + static_cast<float>(col % 5);
    partners = random.permutation(static_cast<std::int32_t>(fixed.rows()));
    partners.resize(count);
    std::sort(partners.begin(), partners.end());
    for (std::int64_t entry = 0; entry < count; ++entry) {
      const auto extra = static_cast<float>(random.below(4));
      weights.push_back(entry % 3 == 2 ? -extra : 1 + extra);
    }
  }

  [[nodiscard]] double confidence(std::size_t entry) const {
    return weights[entry] > 0 ? weights[entry] : 1 - weights[entry];
  }

  [[nodiscard]] double loss() const {
    double total = 0;
    for (std::int64_t col = 0; col < size; ++col)
      total += (eigenvalues.row(0)[col] + kPenalty) * std::pow(x.row(0)[col], 2);
    for (std::size_t entry = 0; entry < partners.size(); ++entry) {
      const double score = dot(x.row(0), factors.row(partners[entry]), size);
      total += (confidence(entry) * std::pow((weights[entry] > 0 ? 1 : 0) - score, 2)) - (score * score);
    }
    return total;
  }

  void check_solved(double tolerance, bool with_off_diagonal = false) const {
    std::vector<double> system(size * size);
    std::vector<double> solution(size);
    for (std::int64_t row = 0; row < size; ++row) {
      for (std::int64_t partner = 0; with_off_diagonal && partner < factors.rows(); ++partner) {
        for (std::int64_t col = 0; col < size; ++col)
          system[(row * size) + col] += factors.row(partner)[row] * factors.row(partner)[col];
      }
      system[row * (size + 1)] = eigenvalues.row(0)[row] + kPenalty;
      for (std::size_t entry = 0; entry < partners.size(); ++entry) {
        const float* partner = factors.row(partners[entry]);
        if (weights[entry] > 0) solution[row] += confidence(entry) * partner[row];
        for (std::int64_t col = 0; col < size; ++col)
          system[(row * size) + col] += (confidence(entry) - 1) * partner[row] * partner[col];
      }
    }
    detail::solve_semidefinite({system.data(), size, size}, solution.data(), 1e-12);
    solution.resize(x.stride());
    for (std::int64_t col = 0; col < x.stride(); ++col) CHECK_NEAR(x.row(0)[col], solution[col], tolerance);
  }

  [[nodiscard]] kernels::ImplicitRow row() {
    const auto count = static_cast<std::int64_t>(partners.size());
    return {partners.data(), weights.data(), count, count, kPenalty, x.row(0)};
  }

  [[nodiscard]] kernels::ImplicitPartners side() const {
    return {factors.row(0), factors.rows(), factors.stride(), eigenvalues.row(0), 1e-6F};
  }

  double take_steps(kernels::ImplicitCgOptions effort) {
    Matrix scratch(kernels::kImplicitScratchRows, size);
    kernels::ImplicitRow problem = row();
    kernels::active().implicit_als.conjugate_gradient(side(), &problem, 1, effort, scratch.row(0));
    return problem.loss;
  }

  const Matrix& factors;
  std::int64_t size;
  Matrix eigenvalues;
  Matrix x;
  std::vector<std::int32_t> partners;
  std::vector<float> weights;
};

TEST(implicit_als_steps_lower_the_objective_and_reach_the_dense_solution) {
  Random random(1, Stream::kSynthetic);
  for (const std::int64_t size : {1, 15, 32, 40, 64, 100, 128, 150}) {
    const Matrix factors = random_matrix(90, size, random);
    for (const std::int64_t count : {1, 2, 3, 4, 7, 13, 90}) {
      ImplicitRowCase problem(factors, count, random);
      const double before = problem.loss();
      const double reported = problem.take_steps({2, 0, 1.4F});
      CHECK(problem.loss() < before);
      CHECK_NEAR(reported, problem.loss(), 1e-5 * before);
      problem.take_steps({60, 1e-12F, 1});
      problem.check_solved(1e-4);
    }
  }
}

TEST(implicit_als_single_step_gains_the_promised_share) {
  Random random(6, Stream::kSynthetic);
  constexpr float kShare = 0.3F;
  int n_single = 0;
  int n_longer = 0;
  for (const std::int64_t size : {5, 64, 112, 150}) {
    const Matrix factors = random_matrix(90, size, random);
    for (const std::int64_t count : {1, 3, 13, 37, 90}) {
      const auto loss_after = [&](kernels::ImplicitCgOptions effort) {
        Random twin = random;
        ImplicitRowCase problem(factors, count, twin);
        const double reported = problem.take_steps(effort);
        CHECK_NEAR(reported, problem.loss(), 1e-4 * static_cast<double>(size + count));
        return problem.loss();
      };
      const double start = loss_after({0, 0, 1});
      const double best = loss_after({60, 0, 1});
      const double reached = loss_after({60, 0, 1, kShare});
      CHECK(start - reached >= kShare * (start - best));
      CHECK(loss_after({60, 0, 1.4F, kShare}) < start);
      ++(reached == best ? n_longer : n_single);
    }
  }
  CHECK(n_single > 0 && n_longer > 0);
}

// The Gram matrix's off-diagonal part is taken at the row's start, so repeated solves converge to the true minimum.
TEST(implicit_als_rows_reach_the_dense_solution_without_a_rotation) {
  const RunContext context;
  detail::Run run(context);
  Random random(7, Stream::kSynthetic);
  for (const std::int64_t size : {2, 20, 100}) {
    Matrix fixed = random_matrix(100 * size, size, random);
    ImplicitRowCase problem(fixed, 30, random);
    const auto split = [&](double tolerance) {
      return detail::to_near_eigenbasis(detail::all_rows(fixed), detail::all_rows(problem.x),
                                        detail::gram_matrix(fixed.view(), run), std::vector<double>(size, 0.5),
                                        tolerance, ImplicitRowCase::kPenalty, run);
    };
    const double score = dot(problem.x.row(0), fixed.row(0), size);
    const detail::SplitGram gram = split(0.3);
    CHECK(gram.off_diagonal.rows() == size);
    CHECK_NEAR(dot(problem.x.row(0), fixed.row(0), size), score, 1e-6);

    detail::ImplicitRowSolver solver(fixed, gram, detail::RowMethod::kConjugateGradient, {8, 1e-3F, 1});
    double loss = 0;
    for (int repeat = 0; repeat < 12; ++repeat) {
      solver.add(problem.row(), loss);
      solver.flush(false);
    }
    std::copy(gram.diagonal.begin(), gram.diagonal.end(), problem.eigenvalues.row(0));
    CHECK_NEAR(loss, problem.loss(), 1e-3);
    problem.check_solved(1e-5, true);
    CHECK(split(1e-4).off_diagonal.rows() == 0);
  }
}

TEST(implicit_als_rows_get_the_same_bits_together_as_alone) {
  for (const std::int64_t size : {20, 150}) {
    Random random(2, Stream::kSynthetic);
    const Matrix factors = random_matrix(3 * kernels::kImplicitBlockFloats / size, size, random);
    std::vector<ImplicitRowCase> alone;
    std::vector<ImplicitRowCase> together;
    for (const std::int64_t count : {1, 6, 1001, 50}) {
      Random twin = random;
      alone.emplace_back(factors, count, random);
      together.emplace_back(factors, count, twin);
    }
    const kernels::ImplicitCgOptions effort{8, 0.01F, 1.4F, size == 20 ? 0.1F : 0.01F};
    std::vector<kernels::ImplicitRow> rows(together.size());
    std::transform(together.begin(), together.end(), rows.begin(),
                   [](ImplicitRowCase& problem) { return problem.row(); });
    Matrix scratch(4 * kernels::kImplicitScratchRows, size);
    kernels::active().implicit_als.conjugate_gradient(together[0].side(), rows.data(), 4, effort, scratch.row(0));
    for (std::size_t at = 0; at < rows.size(); ++at) {
      CHECK(alone[at].take_steps(effort) == rows[at].loss);
      CHECK(std::equal(rows[at].x, rows[at].x + size, alone[at].x.row(0)));
    }
  }
}

TEST(implicit_als_exact_solver_matches_the_dense_solution) {
  Random random(3, Stream::kSynthetic);
  for (const std::int64_t size : {1, 15, 16, 37, 70}) {
    const Matrix factors = random_matrix(120, size, random);
    detail::ExactSolver solver(size);
    for (const std::int64_t count : {1, 5, 48, 120}) {
      ImplicitRowCase problem(factors, count, random);
      problem.weights[0] = 1e7F;
      const MatrixView<double> system = solver.start();
      for (std::int64_t at = 0; at < size; ++at)
        system(at, at) = problem.eigenvalues.row(0)[at] + ImplicitRowCase::kPenalty;
      const double reported = solver.solve(factors, problem.partners, problem.weights.data(), problem.x.row(0));
      problem.check_solved(1e-5);
      CHECK_NEAR(reported, problem.loss(), 1e-5 * std::abs(reported));
    }
  }
}

TEST(implicit_als_eigenbasis_keeps_scores_and_makes_the_gram_matrix_diagonal) {
  const RunContext context;
  detail::Run run(context);
  Random random(4, Stream::kSynthetic);
  for (const std::int64_t size : {1, 2, 17, 100}) {
    for (const std::int64_t rows : {3, 3100}) {
      Matrix fixed = random_matrix(rows, size, random);
      Matrix moving = random_matrix(1, size, random);
      std::vector<double> scores(rows);
      for (std::int64_t row = 0; row < rows; ++row) scores[row] = dot(fixed.row(row), moving.row(0), size);
      std::vector<double> scales(size);
      std::generate(scales.begin(), scales.end(), [&] { return 0.5 + random.uniform(); });

      const std::vector<double> eigenvalues = detail::to_eigenbasis(
          detail::all_rows(fixed), detail::all_rows(moving), detail::gram_matrix(fixed.view(), run), scales, run);
      std::vector<double> gram(size * size);
      for (std::int64_t row = 0; row < rows; ++row) {
        const float* entries = fixed.row(row);
        CHECK_NEAR(dot(entries, moving.row(0), size), scores[row], 1e-5);
        for (std::int64_t left = 0; left < size; ++left) {
          for (std::int64_t right = 0; right < size; ++right)
            gram[(left * size) + right] += entries[left] * entries[right];
        }
      }
      const double tolerance = 1e-5 * *std::max_element(eigenvalues.begin(), eigenvalues.end());
      for (std::int64_t at = 0; at < size * size; ++at) {
        CHECK_NEAR(gram[at], at % (size + 1) == 0 ? eigenvalues[at / size] : 0, tolerance);
      }
    }
  }
}

TEST(diagonalize_finds_repeated_and_zero_eigenvalues) {
  const RunContext context;
  detail::Run run(context);
  constexpr std::int64_t kSize = 6;
  for (const double fill : {0.0, 1.0}) {
    // With 2 added on its diagonal, a matrix of ones has the eigenvalues 8 and five times 2.
    std::vector<double> matrix(kSize * kSize, fill);
    for (std::int64_t at = 0; at < kSize; ++at) matrix[at * (kSize + 1)] = 3 * fill;
    const MatrixView<double> vectors(matrix.data(), kSize, kSize);
    std::vector<double> values = detail::diagonalize(vectors, run);
    std::sort(values.begin(), values.end());
    for (std::int64_t at = 0; at < kSize; ++at) {
      CHECK_NEAR(values[at], fill * (at + 1 == kSize ? 8 : 2), 1e-13);
      for (std::int64_t other = 0; other < kSize; ++other) {
        CHECK_NEAR(std::inner_product(vectors.row(at), vectors.row(at) + kSize, vectors.row(other), 0.0),
                   at == other ? 1 : 0, 1e-13);
      }
    }
  }
}

// Enough users that the items are solved together, in tasks that differ with the threads.
TEST(implicit_als_gives_the_same_bits_on_any_threads) {
  Random random(5, Stream::kSynthetic);
  std::vector<std::int32_t> users;
  std::vector<std::int32_t> items;
  for (std::int32_t user = 0; user < 17'000; ++user) {
    for (std::int32_t item = 0; item < 60; ++item) {
      if (random.below(3 + (3 * item)) != 0) continue;
      users.push_back(user);
      items.push_back(item);
    }
  }
  ImplicitAlsOptions options;
  options.regularization = 1;
  options.max_iter = 5;
  const auto fit = [&](int n_jobs) {
    return fit_implicit_als({{users, items, {}}, {}, {}}, options, {n_jobs, {}, {}});
  };
  const Recommender serial = fit(1);
  for (const int n_jobs : {2, 3, 16, 64}) {
    const Recommender model = fit(n_jobs);
    CHECK(model.history().back().loss == serial.history().back().loss);
    const MatrixView<const float> factors = model.item_factors();
    CHECK(std::equal(factors.row(0), factors.row(factors.rows()), serial.item_factors().row(0)));
  }
}

}  // namespace
}  // namespace parlearn::test
