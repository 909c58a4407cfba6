#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "check.hpp"
#include "kernels/coordinate_api.hpp"
#include "kernels/dispatch.hpp"
#include "linear/lasso/support_factor.hpp"
#include "parlearn/lasso.hpp"
#include "support/random.hpp"

namespace parlearn::test {
namespace {

std::vector<double> normal_vector(std::int64_t count, std::uint64_t seed) {
  detail::Random random(seed, detail::Stream::kSynthetic);
  std::vector<double> values(count);
  for (double& value : values) value = random.normal();
  return values;
}

struct Regression {
  Regression(std::int64_t n_rows, std::int64_t n_cols, double density)
      : rows(n_rows), cols(n_cols), values(normal_vector(rows * cols, 1)), y(normal_vector(rows, 2)) {
    detail::Random random(3, detail::Stream::kSynthetic);
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int32_t col = 0; col < cols; ++col) {
        double& value = values[(row * cols) + col];
        value = random.uniform() < density ? value + 1 : 0;
        if (col < 10) y[row] += value;
        if (value == 0) continue;
        indices.push_back(col);
        stored.push_back(value);
      }
      offsets.push_back(static_cast<std::int64_t>(stored.size()));
    }
  }

  [[nodiscard]] FeatureMatrix dense() const { return MatrixView<const double>(values.data(), rows, cols); }
  [[nodiscard]] FeatureMatrix sparse() const { return SparseView{rows, cols, offsets, indices, stored}; }

  std::int64_t rows;
  std::int64_t cols;
  std::vector<double> values;
  std::vector<double> y;
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int32_t> indices;
  std::vector<double> stored;
};

template <class Real>
void check_column_kernels(const kernels::ShiftedColumnKernels<Real>& table, std::int64_t size) {
  const std::vector<double> source = normal_vector(size, 1);
  const std::vector<Real> column(source.begin(), source.end());
  const std::vector<double> weights = normal_vector(size, 2);
  const std::vector<double> before = normal_vector(size + 1, 3);
  std::vector<double> after = before;
  table.add(column.data(), 0.5, 2, weights.data(), after.data(), size);
  table.add(column.data(), 0.5, 3, nullptr, after.data(), size);
  double dot = 0;
  for (std::int64_t i = 0; i < size; ++i) {
    dot += (column[i] - 0.5) * before[i];
    CHECK_NEAR(after[i], before[i] + ((column[i] - 0.5) * ((2 * weights[i]) + 3)), 1e-12);
  }
  CHECK(after[size] == before[size]);
  CHECK_NEAR(table.dot(column.data(), 0.5, before.data(), size), dot, 1e-12);
}

TEST(lasso_kernels_match_plain_loops) {
  const kernels::CoordinateKernels& table = *kernels::active().coordinate;
  for (const std::int64_t size : {0, 1, 7, 8, 33, 75}) {
    check_column_kernels(table.floats, size);
    check_column_kernels(table.doubles, size);
    const std::vector<double> before = normal_vector(2 * size, 1);
    std::vector<double> after = before;
    table.rotate(after.data(), after.data() + size, 0.6, 0.8, size);
    for (std::int64_t i = 0; i < size; ++i) {
      CHECK_NEAR(after[i], (0.6 * before[i]) + (0.8 * before[size + i]), 1e-14);
      CHECK_NEAR(after[size + i], (0.6 * before[size + i]) - (0.8 * before[i]), 1e-14);
    }
  }
}

TEST(lasso_factor_solves_as_features_come_and_go) {
  constexpr std::int32_t kSize = 40;
  constexpr double kL2 = 0.25;
  std::vector<std::int32_t> features(kSize);
  std::iota(features.begin(), features.end(), 0);
  detail::GramSpace gram(kSize);
  const MatrixView<double> matrix = gram.add_features(features);
  detail::CoordinateList columns;
  for (const std::int32_t i : features) {
    for (const std::int32_t j : features) matrix(i, j) = std::pow(0.9, std::abs(i - j));
    columns.push_back({i, gram.place(i), 1});
  }
  const RunContext context;
  detail::Run run(context);
  detail::SupportFactor factor(kSize);
  detail::Random random(0, detail::Stream::kSynthetic);
  const std::vector<double> right = normal_vector(kSize, 1);
  for (int round = 0; round < 50; ++round) {
    for (int flip = 0; flip < 4; ++flip) {
      double& coef = columns[random.below(kSize)].coef;
      coef = 1 - coef;
    }
    std::vector<double> solution = right;
    factor.update(columns, kL2, gram, run);
    factor.solve(columns, solution.data());
    for (const std::int32_t i : features) {
      const double product = std::inner_product(solution.begin(), solution.end(), matrix.row(i), kL2 * solution[i]);
      CHECK(columns[i].coef != 0 ? std::abs(product - right[i]) < 1e-9 : solution[i] == 0);
    }
  }
}

void check_optimal(const Regression& data, const FeatureMatrix& features, const ElasticNetOptions& options) {
  const ElasticNet model = fit_elastic_net(features, data.y, options);
  const std::vector<double> predictions = model.predict(features);
  const double l1 = options.alpha * options.l1_ratio;
  CHECK(model.converged());
  for (std::int64_t col = 0; col < data.cols; ++col) {
    const double coef = model.coef()(0, col);
    double feasible_correlation = (l1 - options.alpha) * coef;
    for (std::int64_t row = 0; row < data.rows; ++row) {
      feasible_correlation +=
          data.values[(row * data.cols) + col] * (data.y[row] - predictions[row]) / static_cast<double>(data.rows);
    }
    CHECK_NEAR(feasible_correlation, coef == 0 ? 0 : std::copysign(l1, coef), (coef == 0 ? l1 : 0) + 1e-8);
  }
}

TEST(lasso_meets_the_optimality_conditions) {
  ElasticNetOptions options;
  options.alpha = 1e-3;
  options.tol = 1e-10;
  for (const Regression& data : {Regression(300, 30, 1), Regression(70, 400, 1), Regression(200, 500, 0.03)}) {
    for (const double l1_ratio : {1.0, 0.5, 0.0}) {
      options.l1_ratio = l1_ratio;
      check_optimal(data, data.dense(), options);
      check_optimal(data, data.sparse(), options);
    }
  }
}

TEST(lasso_has_the_same_bits_on_any_threads) {
  const Regression data(900, 1000, 0.3);
  LassoCVOptions options;
  options.n_alphas = 4;
  options.eps = 0.03;
  options.cv = 3;
  for (const FeatureMatrix& features : {data.dense(), data.sparse()}) {
    const auto results = [&](int n_jobs) {
      const LassoCV model = fit_lasso_cv(features, data.y, options, {n_jobs, {}, {}});
      std::vector<double> all = lasso_path(features, data.y, options, {n_jobs, {}, {}}).values;
      all.insert(all.end(), model.coef().row(0), model.coef().row(1));
      all.insert(all.end(), model.search().mse_path.row(0), model.search().mse_path.row(options.n_alphas));
      return all;
    };
    const std::vector<double> serial = results(1);
    for (const int n_jobs : {2, 3, 16, 64}) CHECK(results(n_jobs) == serial);
  }
}

TEST(lasso_cv_takes_listed_folds) {
  const Regression data(5, 3, 1);
  const std::vector<std::int32_t> front{0, 1, 2};
  std::vector<std::int32_t> back{3, 4};
  LassoCVOptions options;
  options.cv = 2;
  LassoCVExtras extras;
  extras.folds = {{back, front}, {front, back}};
  const LassoCV plain = fit_lasso_cv(data.dense(), data.y, options);
  const LassoCV listed = fit_lasso_cv(data.dense(), data.y, {}, {}, extras);
  const MatrixView<const double> errors = listed.search().mse_path;
  CHECK(errors.rows() == 100 && errors.cols() == 2);
  CHECK(std::equal(errors.row(0), errors.row(100), plain.search().mse_path.data()));
  back[1] = 5;
  CHECK_THROWS(std::invalid_argument, "out of range", fit_lasso_cv(data.dense(), data.y, {}, {}, extras));
}

}  // namespace
}  // namespace parlearn::test
