#include "linear/dso.hpp"

#include <algorithm>

#include "core/memory.hpp"
#include "core/pass_log.hpp"
#include "linear/dso/blocks.hpp"
#include "linear/dso/saddle.hpp"

namespace parlearn::detail {

MarginFit fit_dso(const FeatureMatrix& features, const MarginProblems& problems, Run& run) {
  const double constant = problems.intercept_scaling;
  require_memory(sizeof(double) * static_cast<double>(features.cols()) * problems.count, "The coefficients");
  dso::Blocks blocks(features, constant, problems.seed, run);
  MarginProblem problem{DataMatrix(features), constant, problems.loss, std::vector<double>(features.rows())};
  MarginFit fit;
  fit.coef.reserve(features.cols() * problems.count);
  fit.converged = true;
  for (int index = 0; index < problems.count; ++index) {
    for_elements(features.rows(), run,
                 [&](std::int64_t row) { problem.signed_costs[row] = problems.signed_cost(index, row); });
    dso::Saddle saddle(problem, constant > 0 && !problems.penalize_intercept, blocks, run);
    const auto is_solved = [&] { return saddle.gap() <= problems.tol * saddle.objective(); };
    for (int epoch = 0; epoch < problems.max_iter && !is_solved(); ++epoch) {
      saddle.run_epoch();
      fit.n_iter = std::max(fit.n_iter, epoch + 1);
      log_pass({stage_of_problem(index, problems.count), epoch + 1, problems.max_iter, 0,
                saddle.objective() / problems.unit, saddle.gap() / problems.unit},
               fit.history, run);
    }
    fit.coef.insert(fit.coef.end(), saddle.weights().begin(), saddle.weights().end() - 1);
    fit.intercept.push_back(constant * saddle.weights().back());
    fit.dual_gap += saddle.gap() / problems.unit;
    fit.converged = fit.converged && is_solved();
  }
  return fit;
}

}  // namespace parlearn::detail
