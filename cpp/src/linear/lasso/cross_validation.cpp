#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <utility>

#include "core/pass_log.hpp"
#include "linear/lasso/folds.hpp"
#include "linear/parallel_fits.hpp"
#include "support/option_checks.hpp"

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
    const LassoPath path = solve_path(descent, {alphas, alphas + n_alphas}, grid.l1_ratios[ratio], options, nullptr);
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
  run_parallel_fits(n_paths, cost, run, fit, finish);
  return errors;
}

// A gain that counts, as a share of the error. Less is within the noise of most test folds.
constexpr double kMinGain = 0.01;

// Cross-validation on one grid, and the fit to all rows at its best penalty.
class GridSearch {
 public:
  GridSearch(LassoProblem& problem, const Design& design, const FoldWeights& folds, std::vector<double> l1_ratios,
             const LassoCVOptions& options, Span<const double> listed, Run& run)
      : options_(options),
        descent_(design, problem.targets, {}, run),
        grid_{std::move(l1_ratios), {}},
        state_(1, design.cols(), run) {
    for (const double ratio : grid_.l1_ratios) {
      const std::vector<double> alphas = alphas_for(descent_, ratio, options, listed);
      grid_.alphas.insert(grid_.alphas.end(), alphas.begin(), alphas.end());
    }
    state_.solver = kCoordinateDescent;
    state_.n_iter.resize(1);
    state_.dual_gap.resize(1);
    std::vector<double> errors = search_folds(problem, grid_, folds, options, state_, run);
    for (auto row = errors.begin(); row != errors.end(); row += folds.size()) {
      mean_errors_.push_back(std::accumulate(row, row + folds.size(), 0.0) / static_cast<double>(folds.size()));
    }
    best_ = std::min_element(mean_errors_.begin(), mean_errors_.end()) - mean_errors_.begin();
    const double ratio = grid_.l1_ratios[best_ / grid_.n_alphas()];
    const ElasticPenalty penalty = penalty_of(grid_.alphas[best_], ratio, options.positive, design);
    state_.converged = solve_output(descent_, penalty, options, 0, true, state_).converged && state_.converged;
    state_.findings["alpha"] = {grid_.alphas[best_]};
    state_.findings["l1_ratio"] = {ratio};
    state_.findings["l1_ratios"] = grid_.l1_ratios;
    state_.findings["alphas"] = grid_.alphas;
    state_.findings["mse_path"] = std::move(errors);
  }

  [[nodiscard]] double error() const { return mean_errors_[best_]; }
  LinearState take_state() { return std::move(state_); }

  /// Is the last alpha the best, with an error that fell over the grid's last tenth and is still above tol?
  [[nodiscard]] bool is_falling() const {
    const std::int64_t n_alphas = grid_.n_alphas();
    return best_ % n_alphas == n_alphas - 1 && error() < (1 - kMinGain) * mean_errors_[best_ - ((n_alphas + 8) / 10)] &&
           error() * descent_.design().total_weight() > options_.tol * descent_.squares().targets;
  }

  /// Does even the last alpha hold back a useful feature? One in small units can enter after decades of flat errors.
  [[nodiscard]] bool suppresses_feature() const {
    const Design& design = descent_.design();
    const std::int64_t ratio = best_ / grid_.n_alphas();
    const double last = grid_.alphas[((ratio + 1) * grid_.n_alphas()) - 1];
    const double cap = 10 * penalty_of(last, grid_.l1_ratios[ratio], options_.positive, design).l1;
    // The best of p useless features gains about 2 log(p) / n of the residuals' squares.
    const double chance = 2 * (std::log(static_cast<double>(design.cols())) + 2) / static_cast<double>(design.rows());
    const SquareSums& squares = descent_.squares();
    return descent_.largest_gain(options_.positive, cap) >
           std::max(std::max(kMinGain, chance) * squares.residuals, options_.tol * squares.targets);
  }

 private:
  LassoCVOptions options_;
  Descent descent_;
  PenaltyGrid grid_;
  LinearState state_;
  std::vector<double> mean_errors_;
  std::int64_t best_ = 0;  // of equals, the first
};

LinearState cross_validate(const FeatureMatrix& features, Targets targets, const std::vector<double>& l1_ratios,
                           LassoCVOptions options, const RunContext& context, const LassoCVExtras& extras) {
  constexpr int kMaxGrids = 6;
  for (const double ratio : l1_ratios) check_fraction("l1_ratio", ratio);
  if (targets.cols() > 1) throw std::invalid_argument("y has several columns, but cross-validation takes one target");
  Run run(context);
  LassoProblem problem(features, targets, extras.sample_weight, run);
  const FoldWeights folds(extras.folds, options.cv, targets.rows(), problem.weights);
  const auto design = Design::make(problem.store, problem.weights, options.fit_intercept, 1, run);
  const double default_eps = LassoCVOptions().eps;
  const bool may_extend = extras.alphas.empty() && options.eps == default_eps && options.n_alphas > 1;
  std::optional<LinearState> best;
  double least_error = 0;
  for (int attempt = 0; attempt < kMaxGrids; ++attempt, options.eps *= default_eps) {
    GridSearch search(problem, *design, folds, l1_ratios, options, extras.alphas, run);
    const bool gains = !best || search.error() < (1 - kMinGain) * least_error;
    if (gains) {
      least_error = search.error();
      best = search.take_state();
    }
    if (!may_extend || !((gains && search.is_falling()) || search.suppresses_feature())) break;
  }
  return std::move(*best);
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
      detail::cross_validate(features, targets, ratios, options, context, extras), options);
}

}  // namespace parlearn
