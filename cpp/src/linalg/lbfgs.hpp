#pragma once
#include <functional>
#include <vector>

#include "core/run.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Returns the value at a point, and overwrites the gradient, which has the point's size.
using SmoothFunction = std::function<double(const std::vector<double>& point, std::vector<double>& gradient)>;

struct LbfgsOptions {
  int max_iter = 0;
  /// An estimate of the Hessian's diagonal, all above 0. It preconditions the steps.
  Span<const double> curvature;
  /// Converged once sqrt(sum gradient^2 / curvature) is at most this.
  double tolerance = 0;
  /// If set, it is called after each step, once the point has moved.
  std::function<void(int iteration, double value)> on_iteration;
};

struct LbfgsResult {
  double value = 0;
  int n_iter = 0;
  bool converged = false;  ///< False after max_iter steps, or if rounding hides any further descent.
};

/// Moves `point` to a local minimum by limited-memory BFGS (Liu and Nocedal, 1989). The function need not be convex,
/// and may be infinite or NaN away from the start. The bits do not depend on the threads.
LbfgsResult minimize_lbfgs(const SmoothFunction& function, std::vector<double>& point, const LbfgsOptions& options,
                           Run& run);

/// The most memory that it takes for this many unknowns.
double lbfgs_bytes(double size);

}  // namespace parlearn::detail
