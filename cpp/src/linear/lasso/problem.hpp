#pragma once
// What single fits, paths and cross-validation share.
#include <cstdint>
#include <vector>

#include "linear/lasso/settings.hpp"
#include "linear/state.hpp"

namespace parlearn::detail {

/// Checked input.
struct LassoProblem {
  LassoProblem(const FeatureMatrix& features, MatrixView<const double> all_targets, RealSpan sample_weight, Run& run);

  MatrixView<const double> targets;
  std::vector<double> weights;  ///< The largest is 1; empty if all are.
  ColumnStore store;
};

/// A solve's objective and gap in the public units, as a pass of stage "fit".
Progress progress_of(const DescentOutcome& outcome, const Design& design, int iteration, int max_iterations);

/// Solves for one output of a state, whose n_iter and dual_gap have a place for it. With `logs`, each working set adds
/// to the history. Returns the outcome.
DescentOutcome solve_output(Descent& descent, const ElasticPenalty& penalty, const CoordinateDescentOptions& options,
                            std::int64_t output, bool logs, LinearState& state);

/// The given alphas, falling, or else the grid for a descent that is still at zero.
std::vector<double> alphas_for(const Descent& at_zero, double l1_ratio, const LassoPathOptions& options,
                               Span<const double> given);

/// Solves at each alpha in turn. If there is a history, each is logged.
LassoPath solve_path(Descent& descent, std::vector<double> alphas, double l1_ratio,
                     const CoordinateDescentOptions& options, std::vector<Progress>* history);

}  // namespace parlearn::detail
