#pragma once
#include "core/run.hpp"
#include "linear/svm/solution.hpp"

namespace parlearn::detail::svm {

/// Newton's method with exact line searches (Keerthi and DeCoste, 2005), from the solution's weights and duals.
/// The hinge is smoothed by an augmented Lagrangian, whose multipliers remove the error of smoothing.
void minimize_primal(const MarginProblem& problem, const Goal& goal, Solution& solution, Run& run);

}  // namespace parlearn::detail::svm
