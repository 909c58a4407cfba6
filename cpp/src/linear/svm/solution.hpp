#pragma once
#include <cstdint>
#include <functional>
#include <vector>

#include "linear/margins.hpp"

namespace parlearn::detail::svm {

using Vector = std::vector<double>;

/// What the solvers of one binary problem work on, and hand to each other.
struct Solution {
  Vector weights;
  Vector duals;  ///< y_i times a number that is not negative.
  double objective = 0;
  double gap = 0;
  int n_iter = 0;
  /// The weights are as good as float64 can make them, though rounding keeps the gap from showing it.
  bool is_exact = false;
};

struct Goal {
  double relative_gap = 0;
  int max_iter = 0;
  /// Called whenever the objective and the gap have been measured anew.
  std::function<void(const Solution&)> on_progress;

  [[nodiscard]] bool is_met(const Solution& solution) const {
    return solution.gap <= relative_gap * solution.objective;
  }
};

/// The row's share of the gap when w = X'a, which is 0 once its dual variable agrees with its score.
inline double gap_term(const MarginProblem& problem, std::int64_t row, double score, double dual) {
  return problem.loss_of(row, score) - problem.dual_loss_of(row, dual) + (dual * score);
}

}  // namespace parlearn::detail::svm
