#pragma once
#include <functional>
#include <optional>
#include <vector>

#include "linear/logistic/design.hpp"
#include "linear/logistic/loss.hpp"

namespace parlearn::detail::logistic {

enum class Effort : std::uint8_t {
  kCertified,  ///< Until the duality gap is below `tol`.
  kRough,      ///< For a fit that is only scored: until a step gains less than `tol`. It gives no gap.
  kBrief,      ///< The same, but on large data with a small allowance of work.
};

struct NewtonOptions {
  std::vector<Penalty> penalties;
  int max_iter = 0;
  double tol = 0;
  /// Called after each step. The gap is there if it is known to be a bound.
  std::function<void(int iteration, double objective, std::optional<double> gap)> on_iteration;
  Effort effort = Effort::kCertified;
};

struct NewtonFit {
  Vector weights;
  std::optional<double> gap;  ///< There is none without a penalty.
  int n_iter = 0;
  bool converged = false;
  const char* solver = "";
};

/// Minimises the loss of the design's scores plus each penalty in turn, from the last result or at first `start`,
/// unless that is empty or worse than zero weights. Collective; every rank gets the same result, whose bits do not
/// depend on the threads.
void minimize_newton(const Design& design, Loss& loss, Vector start, const NewtonOptions& options, Run& run,
                     const std::function<void(const NewtonFit&)>& take);

}  // namespace parlearn::detail::logistic
