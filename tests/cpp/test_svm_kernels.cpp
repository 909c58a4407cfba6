#include <algorithm>
#include <cmath>
#include <vector>

#include "check.hpp"
#include "core/feature_rows.hpp"
#include "kernel_svm/panel.hpp"
#include "logistic_rows.hpp"
#include "parlearn/kernel_svm.hpp"

namespace parlearn::test {
namespace {

using kernels::KernelFunction;
using kernels::KernelKind;

double plain_kernel(const KernelFunction& function, const FeatureMatrix& rows, std::int64_t left, std::int64_t right) {
  std::vector<double> x(rows.cols());
  std::vector<double> y(rows.cols());
  detail::RowReader reader(rows);
  reader.for_each(left, [&](std::int64_t col, double value) { x[col] = value; });
  reader.for_each(right, [&](std::int64_t col, double value) { y[col] = value; });
  double dot = 0;
  double distance = 0;
  for (std::int64_t col = 0; col < rows.cols(); ++col) {
    dot += x[col] * y[col];
    distance += (x[col] - y[col]) * (x[col] - y[col]);
  }
  const double affine = (function.gamma * dot) + function.coef0;
  if (function.kind == KernelKind::kRbf) return std::exp(-function.gamma * distance);
  if (function.kind == KernelKind::kPolynomial) return std::pow(affine, function.degree);
  return function.kind == KernelKind::kSigmoid ? std::tanh(affine) : dot;
}

template <class Real>
void check_kernel_tiles(double tolerance) {
  using namespace detail::kernel_svm;
  const LogisticRows rows(64, 261, 9, 2);
  const RunContext context;
  detail::Run run(context);
  for (const bool is_sparse : {false, true}) {
    const WorkingRows<Real> copy(rows.sparse(), first_ids(64), {is_sparse, {}, {}}, run);
    Panel<Real> panel;
    typename Panel<Real>::Tile tile;
    for (const KernelKind kind :
         {KernelKind::kRbf, KernelKind::kLinear, KernelKind::kPolynomial, KernelKind::kSigmoid}) {
      const KernelFunction function{kind, 0.1, -0.002, 3};
      for (std::int64_t n_lanes = Panel<Real>::kMaxLanes; n_lanes > 0; n_lanes -= Panel<Real>::kLine + 1) {
        const std::vector<std::int32_t> ids{63, 0, 5, 7, 2, 40, 1};
        panel.pack(copy, first_ids(n_lanes));
        panel.evaluate(function, copy, ids, tile);
        for (std::int64_t at = 0; at < 7 * n_lanes; ++at) {
          const double expected = plain_kernel(function, rows.sparse(), ids[at % 7], at / 7);
          CHECK_NEAR(tile.values[(at % 7 * panel.width()) + (at / 7)], expected, tolerance * (1 + std::abs(expected)));
        }
      }
    }
  }
}

TEST(kernel_svm_tiles_match_plain_kernels_at_every_width) {
  check_kernel_tiles<float>(1e-6);
  check_kernel_tiles<double>(1e-14);
}

// The primal objective less the dual one, as a share of the first. `losses` is the sum over the rows.
double relative_duality_gap(const KernelSVM& model, const KernelFunction& function, const FeatureMatrix& rows,
                            const std::vector<double>& targets, double epsilon, double losses) {
  double quadratic = 0;
  double linear = 0;
  const Span<const std::int32_t> support = model.support();
  for (std::int64_t at = 0; at < support.size(); ++at) {
    const double coef = model.dual_coef()(0, at);
    linear += (coef * targets[support[at]]) - (epsilon * std::abs(coef));
    for (std::int64_t other = 0; other < support.size(); ++other) {
      quadratic += coef * model.dual_coef()(0, other) * plain_kernel(function, rows, support[at], support[other]);
    }
  }
  return (quadratic + losses - linear) / ((quadratic / 2) + losses);
}

TEST(kernel_svm_fits_close_the_duality_gap) {
  const LogisticRows rows(160, 4, 3, 2);
  std::vector<double> signs(rows.count);
  for (std::int64_t row = 0; row < rows.count; ++row) signs[row] = rows.labels[row] > 0 ? 1 : -1;
  SVCOptions options;
  options.C = 300;
  options.tol = 1e-7;
  options.cache_size = 0.01;
  const SVC classifier = fit_svc(rows.sparse(), rows.labels, options);
  const std::vector<double> values = classifier.decision_function(rows.sparse());
  double losses = 0;
  for (std::int64_t row = 0; row < rows.count; ++row) losses += std::max(0.0, 1 - (signs[row] * values[row]));
  const KernelFunction rbf{KernelKind::kRbf, *classifier.settings().gamma, 0, 0};
  CHECK_NEAR(relative_duality_gap(classifier, rbf, rows.sparse(), signs, 0, options.C * losses), 0, 1e-6);

  SVROptions regression;
  regression.kernel = "linear";
  regression.tol = 1e-7;
  const SVR regressor = fit_svr(rows.sparse(), signs, regression);
  const std::vector<double> found = regressor.predict(rows.sparse());
  losses = 0;
  for (std::int64_t row = 0; row < rows.count; ++row) losses += std::max(0.0, std::abs(found[row] - signs[row]) - 0.1);
  CHECK_NEAR(relative_duality_gap(regressor, {KernelKind::kLinear, 0, 0, 0}, rows.sparse(), signs, 0.1, losses), 0,
             1e-6);
}

TEST(kernel_svm_gives_the_same_bits_on_any_threads) {
  for (const std::int64_t n_classes : {2, 4}) {
    const LogisticRows rows(1000, 8, 24, n_classes);
    SVCOptions options;
    options.probability = n_classes > 2;
    std::vector<std::vector<double>> answers;
    for (const int n_jobs : {1, 3}) {
      RunContext context;
      context.n_jobs = n_jobs;
      const SVC model = fit_svc(rows.sparse(), rows.labels, options, context);
      const FeatureMatrix queries = rows.sparse(0, 150);
      answers.push_back(n_classes > 2 ? model.predict_proba(queries, context)
                                      : model.decision_function(queries, context));
      const std::vector<std::int64_t> labels = model.predict(queries, context);
      CHECK(std::count(labels.begin(), labels.end(), -7) > 100);
    }
    CHECK(answers[0] == answers[1]);
  }
}

TEST(kernel_svm_refuses_bad_calls) {
  const LogisticRows rows(20, 4, 3, 2);
  const SVC model = fit_svc(rows.sparse(), rows.labels);
  CHECK_THROWS(std::invalid_argument, "probability", model.predict_proba(rows.sparse()));
  CHECK_THROWS(std::invalid_argument, "linear", model.coef());
  CHECK_THROWS(std::invalid_argument, "break_ties", model.with_decisions("ovo", true).predict(rows.sparse()));
  CHECK_THROWS(std::invalid_argument, "features", model.predict(LogisticRows(2, 5, 3, 2).sparse()));
  CHECK_THROWS(std::invalid_argument, "20", fit_svr(rows.sparse(), rows.values));
}

}  // namespace
}  // namespace parlearn::test
