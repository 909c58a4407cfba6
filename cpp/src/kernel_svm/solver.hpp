#pragma once
// The dual problem of classification and regression alike, over signed coefficients c:
//   maximise targets.c - epsilon |c|_1 - c'Kc / 2, subject to sum(c) = 0 and lower <= c <= upper.
// A classifier has targets of 1 and -1, no epsilon, and one bound of each variable at 0.
#include <cstdint>
#include <functional>
#include <vector>

#include "kernel_svm/kernel_matrix.hpp"

namespace parlearn::detail::kernel_svm {

struct DualProblem {
  std::vector<std::int32_t> ids;  ///< The rows of the kernel matrix.
  std::vector<double> targets;
  std::vector<double> lower;
  std::vector<double> upper;
  double epsilon = 0;
};

struct DualSolution {
  std::vector<double> coef;
  std::vector<double> gradient;  ///< targets - K coef.
  double intercept = 0;
  std::int64_t n_steps = 0;
};

struct SolverSettings {
  double tol;
  std::int64_t max_steps;
  bool shrinking;
  /// Called before each round with the violation, and with sqrt(sum c_i^2 K_ii max K_jj) over the variables that have
  /// moved. Relative errors in the kernel reach the gradient about so magnified. Returning false ends the solve.
  std::function<bool(double violation, double magnification)> proceed;
};

enum class SolverEnd : std::uint8_t { kConverged, kStepLimit, kStopped };

/// Continues from `solution`, or from zeros if it has no coefficients; either way it computes the gradient afresh.
/// It has converged once the violation is within the tolerance, or is down to what double precision resolves.
SolverEnd solve_dual(const DualProblem& problem, KernelMatrix& kernel, const SolverSettings& settings,
                     DualSolution& solution, Run& run);

}  // namespace parlearn::detail::kernel_svm
