#pragma once
#include <vector>

#include "core/run.hpp"
#include "linear/svm/solution.hpp"

namespace parlearn::detail::svm {

struct Task {
  MarginProblem problem;
  Goal goal;
  Solution solution;
};

/// Dual coordinate descent with shrinking (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008), from all zeros, for up
/// to max_lanes() problems on the same rows. Each one's bits do not depend on which others go with it.
///
/// An iteration is a pass over the rows that have not been set aside. A problem is given up once those have come to
/// `max_full_passes` full passes. `squares` are row_squares().
void descend_dual(std::vector<Task>& tasks, const Vector& squares, double max_full_passes, std::uint64_t seed,
                  Run& run);

}  // namespace parlearn::detail::svm
