#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "check.hpp"
#include "codecs/least_squares_codec.hpp"
#include "linalg/blocked_cholesky.hpp"
#include "linear/inputs.hpp"
#include "parlearn/least_squares.hpp"
#include "support/random.hpp"

namespace parlearn::test {
namespace {
namespace least_squares {

struct Regression {
  Regression(std::int64_t n_rows, std::int64_t n_cols) : rows(n_rows), cols(n_cols), values(rows * cols) {
    detail::Random random(rows + cols, detail::Stream::kSynthetic);
    for (double& value : values) value = random.uniform() - 0.3;
  }
  double& at(std::int64_t row, std::int64_t col) { return values[(row * cols) + col]; }
  [[nodiscard]] MatrixView<const double> view() const { return {values.data(), rows, cols}; }

  std::int64_t rows;
  std::int64_t cols;
  std::vector<double> values;
};

// At the minimum, the residuals add up to 0, and their product with each column is alpha times its coefficient.
void check_stationary(const LinearModel& model, Regression& features, Regression& targets, double alpha) {
  const std::vector<double> scores = model.decision_function(features.view());
  for (std::int64_t target = 0; target < targets.cols; ++target) {
    for (std::int64_t col = -1; col < features.cols; ++col) {
      double product = 0;
      for (std::int64_t row = 0; row < features.rows; ++row) {
        product +=
            (targets.at(row, target) - scores[(row * targets.cols) + target]) * (col < 0 ? 1 : features.at(row, col));
      }
      CHECK_NEAR(product, col < 0 ? 0 : alpha * model.coef()(target, col), 1e-8);
    }
  }
}

template <class Model>
Model round_trip(const Model& model) {
  std::string bytes;
  detail::Codec<Model>::encode(model, {}).write([&](std::string_view part) { bytes += part; });
  return detail::Codec<Model>::decode(detail::ContainerReader(detail::open_bytes(bytes)));
}

TEST(least_squares_cholesky_solves_and_refuses) {
  const RunContext context;
  detail::Run run(context);
  for (const std::int64_t size : {1, 13, 96, 205}) {
    Regression matrix(size, size);
    const Regression solution(1, size);
    const auto shift = static_cast<double>(size);
    std::vector<double> image(size);
    for (std::int64_t row = 0; row < size; ++row) {
      for (std::int64_t col = 0; col < size; ++col) {
        image[row] +=
            (matrix.at(std::min(row, col), std::max(row, col)) + (row == col ? shift : 0)) * solution.values[col];
      }
    }
    const auto factor = detail::Cholesky::of(matrix.view(), shift, 1e-12, run);
    CHECK(factor);
    if (factor) factor->solve(image.data());
    for (std::int64_t at = 0; at < size; ++at) CHECK_NEAR(image[at], solution.values[at], 1e-13);
    matrix.at(size - 1, size - 1) = -2 * shift;
    CHECK(!detail::Cholesky::of(matrix.view(), shift, 1e-12, run));
  }
}

TEST(least_squares_solvers_reach_a_stationary_point) {
  for (Regression features : {Regression(300, 53), Regression(37, 150)}) {
    Regression targets(features.rows, 4);
    for (const char* solver : {"cholesky", "svd", "lsqr"}) {
      RidgeOptions options;
      options.alpha = 0.5;
      options.solver = solver;
      options.tol = 1e-10;
      check_stationary(fit_ridge(features.view(), targets.view(), options), features, targets, 0.5);
    }
    for (std::int64_t row = 0; row < features.rows; ++row) features.at(row, 7) = features.at(row, 30);
    const LinearRegression plain = round_trip(fit_linear_regression(features.view(), targets.view()));
    check_stationary(plain, features, targets, 0);
    CHECK(plain.rank() == std::min(features.rows, features.cols) - 1);
    CHECK_NEAR(plain.coef()(0, 7), plain.coef()(0, 30), 1e-12);
  }
}

TEST(least_squares_leave_one_out_matches_a_fit_without_the_row) {
  for (const Regression& features : {Regression(30, 7), Regression(12, 40)}) {
    const Regression targets(features.rows, 1);
    const std::vector<double> alphas{1};
    RidgeCVOptions options;
    options.store_cv_results = true;
    RidgeCVExtras extras;
    extras.alphas = alphas;
    const RidgeCV model = round_trip(fit_ridge_cv(features.view(), targets.view(), options, {}, extras));
    const std::int64_t last = features.rows - 1;
    const Ridge rest = fit_ridge(MatrixView<const double>(features.values.data(), last, features.cols),
                                 MatrixView<const double>(targets.values.data(), last, 1));
    const double error = targets.values[last] - rest.predict(features.view())[last];
    CHECK_NEAR(model.search().cv_results[last], error * error, 1e-10);
  }
}

TEST(least_squares_classifiers_separate_wide_rows) {
  const Regression features(6, 200);
  const std::vector<std::int64_t> labels{7, -2, 7, 3, 3, -2};
  CHECK(round_trip(fit_ridge_classifier(features.view(), labels)).predict(features.view()) == labels);
  const std::vector<double> alphas{0.1, 1};
  RidgeCVExtras extras;
  extras.alphas = alphas;
  CHECK(round_trip(fit_ridge_classifier_cv(features.view(), labels, {}, {}, extras)).predict(features.view()) ==
        labels);
}

TEST(least_squares_scores_match_a_plain_sum) {
  const Regression features(11, 21);
  const Regression coef(5, 21);
  const Regression intercept(1, 5);
  RidgeOptions options;
  options.target_alphas = {1, 2, 3, 4, 5};
  const Ridge fitted = fit_ridge(features.view(), Regression(11, 5).view(), options);
  const Ridge model = round_trip(with_coefficients(fitted, coef.view(), intercept.values));
  CHECK(model.settings().target_alphas == options.target_alphas);
  const std::vector<float> floats(features.values.begin(), features.values.end());
  const std::vector<double> scores = model.predict(MatrixView<const float>(floats.data(), 11, 21));
  for (std::int64_t at = 0; at < 55; ++at) {
    const double* weights = coef.view().row(at % 5);
    CHECK_NEAR(scores[at], std::inner_product(weights, weights + 21, &floats[at / 5 * 21], intercept.values[at % 5]),
               1e-13);
  }
  CHECK_THROWS(std::invalid_argument, "coef is 11 x 21", with_coefficients(model, features.view(), intercept.values));
}

TEST(least_squares_labels_are_numbered_and_weighted) {
  const RunContext context;
  detail::Run run(context);
  const std::vector<std::int64_t> labels{7, -2, 7, 7};
  const std::vector<double> weights{1, 2, 2, 3};
  LinearClassifierExtras extras;
  extras.sample_weight = weights;
  extras.class_weight.balanced = true;
  const detail::LabeledRows rows = detail::checked_labels(labels, 4, extras, run);
  CHECK(rows.classes == std::vector<std::int64_t>{-2, 7});
  CHECK(rows.codes == std::vector<std::int32_t>{1, 0, 1, 1});
  CHECK_NEAR(rows.weights[1], 4, 1e-15);
  CHECK_NEAR(rows.weights[3], 2, 1e-15);
  extras.class_weight = {false, {{7, 2.0}, {8, 1.0}}};
  CHECK_THROWS(std::invalid_argument, "label that y lacks", detail::checked_labels(labels, 4, extras, run));
}

}  // namespace least_squares
}  // namespace
}  // namespace parlearn::test
