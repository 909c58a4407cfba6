#pragma once
#include "core/run.hpp"
#include "linear/svm/solution.hpp"

namespace parlearn::detail::svm {

/// Minimises |w|_1 plus the squared hinge, from all zeros, by proximal Newton steps. Each is a lasso on the rows
/// inside the margin, and on the features that are nonzero or violate optimality most.
void minimize_with_l1(const MarginProblem& problem, const Goal& goal, Solution& solution, Run& run);

}  // namespace parlearn::detail::svm
