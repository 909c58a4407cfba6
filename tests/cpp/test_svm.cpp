#include <algorithm>
#include <cmath>
#include <vector>

#include "check.hpp"
#include "linear/dso.hpp"
#include "linear/svm/lane_weights.hpp"
#include "logistic_rows.hpp"
#include "parlearn/linear_svc.hpp"

namespace parlearn::test {
namespace {

std::vector<double> coefficients_of(const LinearModel& model) {
  std::vector<double> all(model.coef().data(), model.coef().data() + (model.n_outputs() * model.n_features()));
  all.insert(all.end(), model.intercept().begin(), model.intercept().end());
  return all;
}

std::vector<double> dense_copy(const LogisticRows& rows) {
  std::vector<double> dense(rows.count * rows.cols);
  for (std::int64_t row = 0; row < rows.count; ++row) {
    for (std::int64_t at = rows.offsets[row]; at < rows.offsets[row + 1]; ++at) {
      dense[(row * rows.cols) + rows.indices[at]] += rows.values[at];
    }
  }
  return dense;
}

TEST(svm_lanes_match_plain_sums_at_every_width) {
  const LogisticRows rows(2, 30, 41, 2);
  const std::vector<double> dense = dense_copy(rows);
  const FeatureMatrix features = rows.sparse();
  const RunContext context;
  detail::Run run(context);
  const double square = std::inner_product(dense.begin(), dense.begin() + 30, dense.begin(), 0.0);
  const double product = std::inner_product(dense.begin(), dense.begin() + 30, dense.begin() + 30, 0.0);
  CHECK_NEAR(detail::svm::row_squares(features, run)[0], square, 1e-12);
  for (int n_lanes = 1; n_lanes <= kernels::kMaxDualLanes; ++n_lanes) {
    detail::svm::LaneWeights weights(features, n_lanes);
    detail::svm::LaneValues values{};
    std::iota(values.begin(), values.end(), 1.0);
    weights.add(0, values);
    weights.score(1, values);
    for (int lane = 0; lane < n_lanes; ++lane) CHECK_NEAR(values[lane], (1 + lane) * product, 1e-11);
  }
}

TEST(svm_solvers_meet_at_one_optimum) {
  const LogisticRows rows(150, 12, 5, 3);
  const std::vector<double> dense = dense_copy(rows);
  for (const char* loss : {"hinge", "squared_hinge"}) {
    LinearSVCOptions options{"l2", loss, 1e-8, 0.1};
    options.max_iter = 20000;
    const std::vector<double> expected = coefficients_of(fit_linear_svc(rows.sparse(), rows.labels, options));
    for (const char* solver : {"dcd", "dso"}) {
      options.solver = solver;
      for (const FeatureMatrix& features : {rows.sparse(), {MatrixView(dense.data(), rows.count, rows.cols)}}) {
        const LinearSVC model = fit_linear_svc(features, rows.labels, options);
        const std::vector<double> found = coefficients_of(model);
        CHECK(model.converged());
        for (std::size_t at = 0; at < found.size(); ++at) CHECK_NEAR(found[at], expected[at], 1e-3);
      }
    }
  }
}

TEST(svm_has_the_same_bits_on_any_number_of_threads) {
  const LogisticRows many_classes(260, 300, 20, 13);
  const LogisticRows many_rows(9000, 40, 6, 2);
  for (const LogisticRows* rows : {&many_classes, &many_rows}) {
    for (const char* solver : {"dcd", "newton", "dso"}) {
      LinearSVCOptions options;
      options.solver = solver;
      options.max_iter = 4;
      const auto fit_on = [&](int threads) {
        return coefficients_of(fit_linear_svc(rows->sparse(), rows->labels, options, {threads, {}, {}}));
      };
      const std::vector<double> expected = fit_on(1);
      for (const int threads : {2, 3, 4, 16, 64}) CHECK(fit_on(threads) == expected);
    }
  }
}

// At the optimum, the gradient vanishes. That of a free intercept has no term from the penalty.
TEST(svm_dso_solves_logistic_regression_with_a_free_intercept) {
  const LogisticRows rows(300, 8, 4, 3);
  const std::vector<double> dense = dense_copy(rows);
  detail::MarginProblems problems;
  problems.loss = detail::MarginLoss::kLogistic;
  problems.signed_cost = [](int /*problem*/, std::int64_t row) { return (row < 100 ? 0.3 : -0.3) * double(row % 3); };
  problems.intercept_scaling = 1;
  problems.tol = 1e-11;
  const RunContext context;
  detail::Run run(context);
  const detail::MarginFit fit = detail::fit_dso(rows.sparse(), problems, run);
  const auto by_gap = [](const Progress& left, const Progress& right) { return left.validation < right.validation; };
  CHECK(fit.converged && std::is_sorted(fit.history.rbegin(), fit.history.rend(), by_gap));
  std::vector<double> gradient = fit.coef;
  gradient.push_back(0);
  for (std::int64_t row = 0; row < rows.count; ++row) {
    const double* x = &dense[row * rows.cols];
    const double score = std::inner_product(x, x + rows.cols, fit.coef.begin(), fit.intercept[0]);
    const double loss_slope = problems.signed_cost(0, row) / (1 + std::exp(row < 100 ? score : -score));
    for (std::int64_t col = 0; col <= rows.cols; ++col) gradient[col] -= loss_slope * (col < rows.cols ? x[col] : 1);
  }
  for (const double slope : gradient) CHECK_NEAR(slope, 0, 1e-3);
}

}  // namespace
}  // namespace parlearn::test
