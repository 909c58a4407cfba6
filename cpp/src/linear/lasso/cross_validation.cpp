#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "core/option_checks.hpp"
#include "core/pass_log.hpp"
#include "linear/lasso/folds.hpp"
#include "linear/side_by_side.hpp"

namespace parlearn {
namespace detail {
namespace {

struct PenaltyGrid {
  std::vector<double> l1_ratios;
  std::vector<double> alphas;  // a row for each ratio

  [[nodiscard]] std::int64_t n_ratios() const { return static_cast<std::int64_t>(l1_ratios.size()); }
  [[nodiscard]] std::int64_t n_alphas() const { return static_cast<std::int64_t>(alphas.size()) / n_ratios(); }
};

// The test error for each ratio, alpha and fold. The history gets each path's least.
std::vector<double> search_folds(LassoProblem& problem, const PenaltyGrid& grid, const FoldWeights& folds,
                                 const LassoCVOptions& options, LinearState& state, Run& run) {
  const std::int64_t n_alphas = grid.n_alphas();
  const std::int64_t n_paths = grid.n_ratios() * folds.size();
  require_memory(8.0 * static_cast<double>(n_paths) * static_cast<double>(n_alphas), "the errors of cv");
  std::vector<double> errors(n_paths * n_alphas);
  std::vector<std::pair<double, bool>> summaries(n_paths);
  const auto fit = [&](std::int64_t index, Run& own) {
    const std::int64_t ratio = index / folds.size();
    const std::int64_t fold = index % folds.size();
    const std::vector<double> test_weights = folds.test(fold);
    const auto design = Design::make(problem.store, folds.train(fold), options.fit_intercept, n_alphas, own);
    Descent descent(*design, problem.targets, {}, own);
    const auto alphas = grid.alphas.begin() + (ratio * n_alphas);
    const LassoPath path = follow_path(descent, {alphas, alphas + n_alphas}, grid.l1_ratios[ratio], options, nullptr);
    const std::vector<double> found = path_errors(path, descent, problem.targets, test_weights);
    for (std::int64_t i = 0; i < n_alphas; ++i) errors[(((ratio * n_alphas) + i) * folds.size()) + fold] = found[i];
    summaries[index] = {*std::min_element(found.begin(), found.end()), path.converged};
  };
  const auto finish = [&](std::int64_t index) {
    const auto [least_error, converged] = summaries[index];
    state.converged = state.converged && converged;
    log_pass({"search", static_cast<int>(index + 1), static_cast<int>(n_paths), 0, least_error, {}}, state.history,
             run);
  };
  const double cost = static_cast<double>(problem.store.matrix().stored()) * static_cast<double>(n_alphas);
  fit_side_by_side(n_paths, cost, run, fit, finish);
  return errors;
}

// Of equals, the first.
std::int64_t best_row(const std::vector<double>& errors, std::int64_t n_folds) {
  std::vector<double> totals;
  for (auto row = errors.begin(); row != errors.end(); row += n_folds)
    totals.push_back(std::accumulate(row, row + n_folds, 0.0));
  return std::min_element(totals.begin(), totals.end()) - totals.begin();
}

LinearState cross_validate(const FeatureMatrix& features, Targets targets, std::vector<double> l1_ratios,
                           const LassoCVOptions& options, const RunContext& context, const LassoCVExtras& extras) {
  for (const double ratio : l1_ratios) check_fraction("l1_ratio", ratio);
  if (targets.cols() > 1) throw std::invalid_argument("y has several columns, but cross-validation takes one target");
  Run run(context);
  LassoProblem problem(features, targets, extras.sample_weight, run);
  const FoldWeights folds(extras.folds, options.cv, targets.rows(), problem.weights);
  const auto design = Design::make(problem.store, problem.weights, options.fit_intercept, 1, run);
  Descent descent(*design, targets, {}, run);
  PenaltyGrid grid{std::move(l1_ratios), {}};
  for (const double ratio : grid.l1_ratios) {
    const std::vector<double> alphas = alphas_for(descent, ratio, options, extras.alphas);
    grid.alphas.insert(grid.alphas.end(), alphas.begin(), alphas.end());
  }

  LinearState state(1, features.cols(), run);
  state.solver = kCoordinateDescent;
  state.n_iter.resize(1);
  state.dual_gap.resize(1);
  std::vector<double> errors = search_folds(problem, grid, folds, options, state, run);
  const std::int64_t best = best_row(errors, folds.size());
  const double alpha = grid.alphas[best];
  const double ratio = grid.l1_ratios[best / grid.n_alphas()];
  const ElasticPenalty penalty = penalty_of(alpha, ratio, options.positive, *design);
  state.converged = solve_output(descent, penalty, options, 0, true, state).converged && state.converged;
  state.findings["alpha"] = {alpha};
  state.findings["l1_ratio"] = {ratio};
  state.findings["l1_ratios"] = std::move(grid.l1_ratios);
  state.findings["alphas"] = std::move(grid.alphas);
  state.findings["mse_path"] = std::move(errors);
  return state;
}

PenaltySearch search_of(const LinearModel& model) {
  const LinearState& state = LinearAccess::state(model);
  const Span<const double> ratios = state.finding("l1_ratios");
  const Span<const double> alphas = state.finding("alphas");
  const Span<const double> errors = state.finding("mse_path");
  return {state.finding("alpha")[0],
          state.finding("l1_ratio")[0],
          ratios,
          {alphas.data(), ratios.size(), alphas.size() / ratios.size()},
          {errors.data(), alphas.size(), errors.size() / alphas.size()}};
}

}  // namespace
}  // namespace detail

PenaltySearch LassoCV::search() const { return detail::search_of(*this); }
PenaltySearch ElasticNetCV::search() const { return detail::search_of(*this); }

LassoCV fit_lasso_cv(const FeatureMatrix& features, Targets targets, const LassoCVOptions& options,
                     const RunContext& context, const LassoCVExtras& extras) {
  detail::check_lasso_options(options);
  return detail::LinearAccess::publish<LassoCV>(
      detail::cross_validate(features, targets, {1.0}, options, context, extras), options);
}

ElasticNetCV fit_elastic_net_cv(const FeatureMatrix& features, Targets targets, const ElasticNetCVOptions& options,
                                const RunContext& context, const ElasticNetCVExtras& extras) {
  detail::check_lasso_options(options);
  std::vector<double> ratios(extras.l1_ratios.begin(), extras.l1_ratios.end());
  if (ratios.empty()) ratios.push_back(options.l1_ratio);
  return detail::LinearAccess::publish<ElasticNetCV>(
      detail::cross_validate(features, targets, std::move(ratios), options, context, extras), options);
}

}  // namespace parlearn
