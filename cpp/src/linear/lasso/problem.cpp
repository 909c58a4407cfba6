#include "linear/lasso/problem.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <stdexcept>
#include <utility>

#include "core/feature_rows.hpp"
#include "core/pass_log.hpp"
#include "linear/inputs.hpp"
#include "support/option_checks.hpp"

namespace parlearn::detail {
namespace {

std::vector<double> check_and_weigh(const FeatureMatrix& features, MatrixView<const double> targets,
                                    RealSpan sample_weight, Run& run) {
  check_features(features, "X", run);
  check_targets(targets, features.rows());
  require_vectors(features, 1);
  check_not_vanishing(features, run);
  check_not_vanishing(features, targets);
  std::vector<double> weights = checked_weights(sample_weight, features.rows(), run).values;
  const double largest = weights.empty() ? 1 : *std::max_element(weights.begin(), weights.end());
  for (double& weight : weights) {
    weight /= largest;
    if (weight < std::numeric_limits<double>::min()) weight = 0;
  }
  return weights;
}

}  // namespace

LassoProblem::LassoProblem(const FeatureMatrix& features, MatrixView<const double> all_targets, RealSpan sample_weight,
                           Run& run)
    : targets(all_targets),
      weights(check_and_weigh(features, targets, sample_weight, run)),
      store(DataMatrix(features), run) {}

Progress progress_of(const DescentOutcome& outcome, const Design& design, int iteration, int max_iterations) {
  const double weight = design.total_weight();
  return {"fit", iteration, max_iterations, 0, outcome.objective / weight, outcome.gap / weight};
}

DescentOutcome solve_output(Descent& descent, const ElasticPenalty& penalty, const CoordinateDescentOptions& options,
                            std::int64_t output, bool logs, LinearState& state) {
  const DescentOutcome outcome = descent.solve(penalty, limits_of(options), [&](const DescentOutcome& so_far) {
    if (logs)
      log_pass(progress_of(so_far, descent.design(), so_far.sweeps, options.max_iter), state.history, descent.run());
  });
  std::copy(descent.coef().begin(), descent.coef().end(), state.coef_rows().row(output));
  state.intercept[output] = descent.intercept();
  state.n_iter[output] = outcome.sweeps;
  state.dual_gap[output] = outcome.gap / descent.design().total_weight();
  return outcome;
}

std::vector<double> alphas_for(const Descent& at_zero, double l1_ratio, const LassoPathOptions& options,
                               Span<const double> given) {
  constexpr double kAlphaWithoutSignal = 1e-15;
  std::vector<double> alphas(given.begin(), given.end());
  if (alphas.empty()) {
    if (l1_ratio == 0)
      throw std::invalid_argument("l1_ratio=0 has no largest alpha to start from; give a list of alphas");
    require_memory(64.0 * options.n_alphas, "a path of n_alphas");
    const double largest = at_zero.max_correlation(options.positive) / (at_zero.design().total_weight() * l1_ratio);
    for (int i = 0; i < options.n_alphas; ++i) {
      const double share = std::pow(options.eps, static_cast<double>(i) / std::max(1, options.n_alphas - 1));
      alphas.push_back(largest > 0 ? largest * share : kAlphaWithoutSignal);
    }
  }
  for (const double alpha : alphas) check_nonnegative("alphas", alpha);
  std::sort(alphas.begin(), alphas.end(), std::greater<>());
  return alphas;
}

LassoPath solve_path(Descent& descent, std::vector<double> alphas, double l1_ratio,
                     const CoordinateDescentOptions& options, std::vector<Progress>* history) {
  const Design& design = descent.design();
  const DescentLimits limits = limits_of(options);
  LassoPath path;
  path.alphas = std::move(alphas);
  path.offsets.push_back(0);
  for (const double alpha : path.alphas) {
    const DescentOutcome outcome = descent.solve(penalty_of(alpha, l1_ratio, options.positive, design), limits);
    if (const std::size_t size = path.values.size() + descent.support().size(); size > path.values.capacity()) {
      require_memory(24.0 * static_cast<double>(size), "the path's coefficients");
    }
    for (const std::int32_t feature : descent.support()) {
      path.indices.push_back(feature);
      path.values.push_back(descent.coef()[feature]);
    }
    path.offsets.push_back(static_cast<std::int64_t>(path.values.size()));
    path.dual_gaps.push_back(outcome.gap / design.total_weight());
    path.n_iters.push_back(outcome.sweeps);
    path.converged = path.converged && outcome.converged;
    descent.run().check_interrupt();
    if (history == nullptr) continue;
    const auto n_done = static_cast<int>(path.n_iters.size());
    log_pass(progress_of(outcome, design, n_done, static_cast<int>(path.alphas.size())), *history, descent.run());
  }
  return path;
}

}  // namespace parlearn::detail
