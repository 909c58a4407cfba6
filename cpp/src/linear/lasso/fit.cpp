#include <optional>
#include <stdexcept>
#include <utility>

#include "core/pass_log.hpp"
#include "linear/inputs.hpp"
#include "linear/lasso/problem.hpp"
#include "linear/parallel_fits.hpp"
#include "support/option_checks.hpp"

namespace parlearn {
namespace detail {
namespace {

// With one target the history has each working set, and with several, each target.
LinearState fit_targets(const FeatureMatrix& features, Targets targets, const LassoOptions& options, double l1_ratio,
                        const RunContext& context, const LinearExtras& extras) {
  Run run(context);
  LassoProblem problem(features, targets, extras.sample_weight, run);
  const std::int64_t n_targets = targets.cols();
  LinearState state = starting_state(n_targets, features.cols(), extras, run);
  state.solver = kCoordinateDescent;
  state.n_iter.resize(n_targets);
  state.dual_gap.resize(n_targets);
  const auto design = Design::make(problem.store, std::move(problem.weights), options.fit_intercept, n_targets, run);
  const ElasticPenalty penalty = penalty_of(options.alpha, l1_ratio, options.positive, *design);
  std::vector<DescentOutcome> outcomes(n_targets);
  const auto fit = [&](std::int64_t target, Run& own) {
    const MatrixView<const double> column(targets.data() + target, targets.rows(), 1, targets.stride());
    Descent descent(*design, column, {state.coef_rows().row(target), state.n_features}, own);
    outcomes[target] = solve_output(descent, penalty, options, target, n_targets == 1, state);
  };
  const auto finish = [&](std::int64_t target) {
    state.converged = state.converged && outcomes[target].converged;
    if (n_targets == 1) return;
    const auto n_done = static_cast<int>(target + 1);
    log_pass(progress_of(outcomes[target], *design, n_done, static_cast<int>(n_targets)), state.history, run);
  };
  run_parallel_fits(n_targets, static_cast<double>(problem.store.matrix().stored()), run, fit, finish);
  return state;
}

}  // namespace
}  // namespace detail

Lasso fit_lasso(const FeatureMatrix& features, Targets targets, const LassoOptions& options, const RunContext& context,
                const LinearExtras& extras) {
  detail::check_lasso_options(options);
  return detail::LinearAccess::publish<Lasso>(detail::fit_targets(features, targets, options, 1, context, extras),
                                              options);
}

ElasticNet fit_elastic_net(const FeatureMatrix& features, Targets targets, const ElasticNetOptions& options,
                           const RunContext& context, const LinearExtras& extras) {
  detail::check_lasso_options(options);
  return detail::LinearAccess::publish<ElasticNet>(
      detail::fit_targets(features, targets, options, options.l1_ratio, context, extras), options);
}

LassoPath lasso_path(const FeatureMatrix& features, Targets targets, const LassoPathOptions& options,
                     const RunContext& context, const LassoPathExtras& extras) {
  return enet_path(features, targets, 1, options, context, extras);
}

LassoPath enet_path(const FeatureMatrix& features, Targets targets, double l1_ratio, const LassoPathOptions& options,
                    const RunContext& context, const LassoPathExtras& extras) {
  detail::check_lasso_options(options);
  detail::check_fraction("l1_ratio", l1_ratio);
  if (targets.cols() > 1) {
    throw std::invalid_argument(
        "y has several columns, but the multi-task penalty is not supported; run a path for each");
  }
  detail::Run run(context);
  detail::LassoProblem problem(features, targets, extras.sample_weight, run);
  const detail::LinearState start = detail::starting_state(1, features.cols(), extras, run);
  const std::int64_t n_alphas = extras.alphas.empty() ? options.n_alphas : extras.alphas.size();
  const auto design = detail::Design::make(problem.store, std::move(problem.weights), false, n_alphas, run);
  std::optional<detail::Descent> descent(std::in_place, *design, targets, Span<const double>(), run);
  std::vector<double> alphas = detail::alphas_for(*descent, l1_ratio, options, extras.alphas);
  if (extras.coef.rows() > 0) descent.emplace(*design, targets, start.coef, run);
  std::vector<Progress> history;
  return detail::solve_path(*descent, std::move(alphas), l1_ratio, options, &history);
}

}  // namespace parlearn
