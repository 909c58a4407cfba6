#pragma once
#include "core/run.hpp"
#include "linear/svm/solution.hpp"

namespace parlearn::detail::svm {

/// |x_i|^2 for each row.
Vector row_squares(const FeatureMatrix& features, Run& run);

/// Dual coordinate descent with shrinking (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008), from all zeros.
/// An iteration is a pass over the rows that have not been set aside. It gives up once those passes have come to
/// `most_work` full ones.
void descend_dual(const MarginProblem& problem, const Vector& squares, const Goal& goal, double most_work,
                  std::uint64_t seed, Solution& solution, Run& run);

}  // namespace parlearn::detail::svm
