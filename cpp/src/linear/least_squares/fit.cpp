// The choice of a solver.
#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>

#include "linear/least_squares/class_targets.hpp"
#include "linear/least_squares/fields.hpp"
#include "linear/least_squares/problem.hpp"
#include "support/option_checks.hpp"

namespace parlearn {
namespace detail {
namespace least_squares {
namespace {

constexpr std::array<Choice<Method>, 8> kSolvers{{{"auto", Method::kAuto},
                                                  {"cholesky", Method::kCholesky},
                                                  {"svd", Method::kQr},
                                                  {"lsqr", Method::kIterative},
                                                  {"sparse_cg", Method::kIterative},
                                                  {"sag", Method::kAuto},
                                                  {"saga", Method::kAuto},
                                                  {"lbfgs", Method::kAuto}}};

// Times are roughly in nanoseconds of one core. A direct solve is exact, so it wins whenever it takes no time to speak
// of.
class Costs {
 public:
  explicit Costs(const Problem& problem)
      : problem_(problem),
        stored_(static_cast<double>(problem.data.stored())),
        size_(static_cast<double>(problem.positive ? problem.cols() : std::min(problem.rows(), problem.cols()))),
        length_(static_cast<double>(problem.positive ? problem.rows() : std::max(problem.rows(), problem.cols()))) {}

  [[nodiscard]] bool favor_cholesky() const {
    if (!problem_.data.is_sparse()) return !has_long_bounds();
    const double gram = std::min(stored_ * stored_ / length_, length_ * size_ * size_ / 30);
    const double factors =
        static_cast<double>(problem_.groups.size()) * std::pow(size_, 3) / (problem_.positive ? 4 : 60);
    return fits(2 * size_ * size_) && gram + factors + (4 * size_ * size_) < budget();
  }

  [[nodiscard]] bool favor_qr() const {
    if (!problem_.data.is_sparse()) return !has_long_bounds();
    const double copy = problem_.is_wide() ? size_ * length_ : 0;
    return fits(copy + (4 * size_ * size_)) && (length_ * size_ * size_ / 10) + (std::pow(size_, 3) / 4) < 3 * budget();
  }

 private:
  // A penalty with bounds needs a square as wide as the data.
  [[nodiscard]] bool has_long_bounds() const {
    return problem_.positive && problem_.groups.back().alpha > 0 && size_ > std::max(length_, 512.0);
  }
  // In 128 MB, or in about the memory of the data.
  [[nodiscard]] bool fits(double n_doubles) const { return n_doubles < std::max(1.6e7, stored_); }
  // What conjugate gradients would take.
  [[nodiscard]] double budget() const {
    const double passes = problem_.groups[0].alpha > 0 ? 60 : 200;
    return 2e7 + (passes * (2 * stored_ + 4 * length_) * (0.75 + static_cast<double>(problem_.n_targets()) / 4));
  }

  const Problem& problem_;
  double stored_;
  double size_;
  double length_;
};

void find_coefficients(Problem& problem, Method method, const NormalMatrices* known, LinearState& state, Run& run) {
  if (std::all_of(problem.squares.begin(), problem.squares.end(), [](double square) { return square == 0; })) {
    state.solver = "cholesky";  // of nothing: no column varies
    if (problem.finds_spectrum) state.findings[kRank] = {0};
    return;
  }
  const Costs costs(problem);
  const bool tries_cholesky =
      known != nullptr || method == Method::kCholesky || (method == Method::kAuto && costs.favor_cholesky());
  if (tries_cholesky && solve_by_cholesky(problem, known, state, run)) return;
  if (method == Method::kQr || (tries_cholesky && costs.favor_qr())) return solve_by_qr(problem, state, run);
  // One target's products are over too soon to repay a copy.
  if (problem.n_targets() > 1) problem.data.keep_columns(run);
  solve_by_conjugate_gradients(problem, state, run);
}

LinearState fit_penalized(const FeatureMatrix& features, Targets targets, RealSpan sample_weight,
                          const RidgeOptions& options, Run& run) {
  OptionFields<RidgeOptions>::check_resolved(options);
  Request request;
  request.alphas = options.target_alphas;
  if (request.alphas.empty()) request.alphas.assign(std::max<std::int64_t>(targets.cols(), 0), options.alpha);
  if (static_cast<std::int64_t>(request.alphas.size()) != targets.cols()) {
    throw std::invalid_argument("alpha has " + std::to_string(request.alphas.size()) + " values, but y has " +
                                std::to_string(targets.cols()) + " target(s)");
  }
  request.fit_intercept = options.fit_intercept;
  request.positive = options.positive;
  request.tol = options.tol;
  request.max_iter = options.max_iter;
  Problem problem(features, targets, sample_weight, std::move(request), run);
  return solve(problem, choose("solver", kSolvers, options.solver), nullptr, run);
}

}  // namespace

LinearState solve(Problem& problem, Method method, const NormalMatrices* known, Run& run) {
  LinearState state(problem.n_targets(), problem.cols(), run);
  state.n_iter.assign(problem.n_targets(), 1);
  find_coefficients(problem, method, known, state, run);
  if (problem.finds_spectrum)
    state.findings[kSingularValues].resize(std::min(problem.data.features().rows(), problem.cols()));
  for (std::int64_t target = 0; target < problem.n_targets() && problem.fit_intercept; ++target) {
    const double* coef = state.coef_rows().row(target);
    state.intercept[target] =
        problem.target_means[target] - std::inner_product(problem.means.begin(), problem.means.end(), coef, 0.0);
  }
  return state;
}

}  // namespace least_squares

void OptionFields<LinearRegressionOptions>::check_resolved(const Options& options) {
  check_nonnegative("tol", options.tol);
}

void OptionFields<RidgeOptions>::check_resolved(const Options& options) {
  check_nonnegative("alpha", options.alpha);
  for (const double alpha : options.target_alphas) check_nonnegative("alpha", alpha);
  choose("solver", least_squares::kSolvers, options.solver);
  check_at_least_one("max_iter", options.max_iter);
  check_nonnegative("tol", options.tol);
}

}  // namespace detail

Span<const double> LinearRegression::singular_values() const {
  return detail::LinearAccess::state(*this).finding(detail::least_squares::kSingularValues);
}

std::optional<std::int64_t> LinearRegression::rank() const {
  const Span<const double> found = detail::LinearAccess::state(*this).finding(detail::least_squares::kRank);
  return found.empty() ? std::nullopt : std::optional(static_cast<std::int64_t>(found[0]));
}

LinearRegression fit_linear_regression(const FeatureMatrix& features, Targets targets,
                                       const LinearRegressionOptions& options, const RunContext& context,
                                       const LinearExtras& extras) {
  namespace squares = detail::least_squares;
  detail::OptionFields<LinearRegressionOptions>::check_resolved(options);
  squares::Request request;
  request.alphas.resize(std::max<std::int64_t>(targets.cols(), 0));
  request.fit_intercept = options.fit_intercept;
  request.positive = options.positive;
  request.finds_spectrum = !options.positive && !std::holds_alternative<SparseView>(features.view());
  request.cutoff = options.tol;
  request.tol = options.tol.value_or(1e-6);
  detail::Run run(context);
  squares::Problem problem(features, targets, extras.sample_weight, std::move(request), run);
  return detail::LinearAccess::publish<LinearRegression>(squares::solve(problem, squares::Method::kAuto, nullptr, run),
                                                         options);
}

Ridge fit_ridge(const FeatureMatrix& features, Targets targets, const RidgeOptions& options, const RunContext& context,
                const LinearExtras& extras) {
  detail::Run run(context);
  return detail::LinearAccess::publish<Ridge>(
      detail::least_squares::fit_penalized(features, targets, extras.sample_weight, options, run), options);
}

RidgeClassifier fit_ridge_classifier(const FeatureMatrix& features, LabelTable labels,
                                     const RidgeClassifierOptions& options, const RunContext& context,
                                     const LinearClassifierExtras& extras) {
  detail::Run run(context);
  const detail::least_squares::ClassTargets coded(labels, features.rows(), extras, run);
  detail::LinearState state =
      detail::least_squares::fit_penalized(features, coded.targets(), coded.weights, options, run);
  state.classes = coded.classes;
  return detail::LinearAccess::publish<RidgeClassifier>(std::move(state), options);
}

}  // namespace parlearn
