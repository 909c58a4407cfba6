#pragma once
// DSO (Matsushima, Yun, Zhang and Vishwanathan, 2017): saddle-point training on the block schedule.
#include <cstdint>
#include <functional>
#include <vector>

#include "core/run.hpp"
#include "linear/margins.hpp"
#include "parlearn/feature_matrix.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn::detail {

/// Binary problems on the same rows. Each minimises |w|^2 / 2 + sum_i c_i loss(y_i (w.x_i + intercept)).
struct MarginProblems {
  MarginLoss loss = MarginLoss::kHinge;
  int count = 1;
  /// y_i c_i, where y_i is 1 or -1 and c_i >= 0 is C times the row's weight. Any thread may call it.
  std::function<double(int problem, std::int64_t row)> signed_cost;
  /// The intercept is the weight of a further feature with this value, times that value. With 0 there is none.
  double intercept_scaling = 0;
  /// Is that weight part of |w|^2?
  bool penalize_intercept = false;

  int max_iter = 1000;
  double tol = 1e-4;  ///< DSO stops once the duality gap is at most tol times the objective.
  std::uint64_t seed = 0;
  double unit = 1;  ///< Objectives and gaps are reported as multiples of this.
};

struct MarginFit {
  std::vector<double> coef;  ///< A row of features.cols() for each problem.
  std::vector<double> intercept;
  std::vector<Progress> history;  ///< Problem after problem. `loss` is the objective of the best point so far.
  double dual_gap = 0;            ///< Summed over the problems.
  int n_iter = 0;
  bool converged = false;
};

/// Collective, inside Ranks::collective_scope. `features` is this rank's checked part, and may have no rows.
/// Every rank gets the same result, whose bits do not depend on the threads.
MarginFit fit_dso(const FeatureMatrix& features, const MarginProblems& problems, Run& run);

}  // namespace parlearn::detail
