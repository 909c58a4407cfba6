#pragma once
#include <functional>
#include <optional>

#include "linear/logistic/design.hpp"
#include "linear/logistic/loss.hpp"

namespace parlearn::detail::logistic {

struct NewtonOptions {
  Penalty penalty;
  int max_iter = 0;
  double tol = 0;
  /// Called after each step. The gap is there if it is known to be a bound.
  std::function<void(int iteration, double objective, std::optional<double> gap)> on_iteration;
};

struct NewtonFit {
  Vector weights;
  std::optional<double> gap;  ///< There is none without a penalty.
  int n_iter = 0;
  bool converged = false;
  const char* solver = "";
};

/// Minimises the loss of the design's scores plus the penalty, from `start` unless that is empty or worse than zero
/// weights. Collective; every rank gets the same result, whose bits do not depend on the threads.
NewtonFit minimize_newton(const Design& design, Loss& loss, Vector start, const NewtonOptions& options, Run& run);

}  // namespace parlearn::detail::logistic
