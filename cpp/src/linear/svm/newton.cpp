#include "linear/svm/newton.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "linear/svm/newton_system.hpp"

namespace parlearn::detail::svm {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();
constexpr double kRounding = 1e-14;

// Minimises |w|^2 / 2 plus a loss whose slope at the margin u is -c_i clamp(multiplier_i + rho (1 - u), 0,
// max_multiplier). That is the squared hinge for multipliers of 0, rho = 2 and no upper limit. With a limit of 1 it is
// the hinge's augmented Lagrangian.
class Newton {
 public:
  Newton(const MarginProblem& problem, Solution& solution, Run& run)
      : problem_(problem),
        solution_(solution),
        run_(run),
        system_(problem, run),
        is_hinge_(problem.loss == MarginLoss::kHinge),
        max_multiplier_(is_hinge_ ? 1 : kUnbounded),
        rho_(is_hinge_ ? 0.5 : 2),  // so that every row is curved at w = 0
        weights_(solution.weights),
        duals_(solution.duals),
        multipliers_(problem.n_rows()) {
    problem.score(weights_, scores_, run);
    if (is_hinge_) take_duals_as_multipliers();
    solution.objective = kUnbounded;
    measure();
  }

  // False once rounding hides any further gain.
  bool step() {
    constexpr double kInnerShare = 0.1;
    constexpr double kRhoGrowth = 3;
    constexpr double kMaxRho = 1e6;
    const Vector direction = system_.solve(curved_, rho_, descent_);
    const double decrement = dot_elements(direction, descent_, run_);
    double gain = 0;
    if (decrement > 0 && std::isfinite(decrement)) {
      problem_.score(direction, changes_, run_);
      const double length = exact_line_search(direction, decrement);
      add_elements(length, direction, weights_, run_);
      add_elements(length, changes_, scores_, run_);
      gain = length * decrement / 2;
    }
    measure();
    const double noise = kRounding * solution_.objective;
    n_idle_steps_ = gain > noise ? 0 : n_idle_steps_ + 1;
    if (is_hinge_ && std::max(gain, decrement / 2) <= kInnerShare * gap_terms_) {
      take_duals_as_multipliers();
      // A larger rho speeds up the multipliers and slows Newton's steps, so it grows only when they lag.
      if (gap_terms_ > last_gap_terms_ / 5) rho_ = std::min(kMaxRho, rho_ * kRhoGrowth);
      last_gap_terms_ = gap_terms_;
      measure();
    }
    if (n_idle_steps_ < 3) return true;
    solution_.is_exact = system_.was_factored() && std::abs(decrement) + gap_terms_ <= 1e4 * noise;
    return false;
  }

 private:
  [[nodiscard]] double unclipped_multiplier(std::int64_t row, double score) const {
    return multipliers_[row] + (rho_ * (1 - (problem_.label(row) * score)));
  }
  [[nodiscard]] bool is_curved(double unclipped_multiplier) const {
    return unclipped_multiplier > 0 && unclipped_multiplier < max_multiplier_;
  }
  [[nodiscard]] double dual_at(std::int64_t row, double unclipped_multiplier) const {
    return problem_.signed_costs[row] * std::min(std::max(unclipped_multiplier, 0.0), max_multiplier_);
  }

  void take_duals_as_multipliers() {
    for_elements(problem_.n_rows(), run_, [&](std::int64_t row) {
      multipliers_[row] = duals_[row] != 0 ? duals_[row] / problem_.signed_costs[row] : 0;
    });
  }

  // Finds the duals, the gradient and the curved rows. The solution keeps the best weights, and the best bound.
  void measure() {
    const auto [loss, slack] = sum_pairs(problem_.n_rows(), run_, [&](std::int64_t row) {
      duals_[row] = dual_at(row, unclipped_multiplier(row, scores_[row]));
      return std::array<double, 2>{problem_.loss_of(row, scores_[row]),
                                   is_hinge_ ? gap_term(problem_, row, scores_[row], duals_[row]) : 0};
    });
    gap_terms_ = std::max(0.0, slack);
    curved_.clear();
    std::vector<std::int32_t> support;
    Vector support_duals;
    for (std::int32_t row = 0; row < problem_.n_rows(); ++row) {
      if (duals_[row] == 0) continue;
      support.push_back(row);
      support_duals.push_back(duals_[row]);
      if (is_curved(unclipped_multiplier(row, scores_[row]))) curved_.push_back(row);
    }
    problem_.subset(support).combine(support_duals, descent_, run_);
    add_elements(-1, weights_, descent_, run_);

    const double objective = loss + (dot_elements(weights_, weights_, run_) / 2);
    bound_ = std::max(bound_, objective - gap_terms_ - (dot_elements(descent_, descent_, run_) / 2));
    if (objective <= solution_.objective * (1 + kRounding)) {
      solution_.weights = weights_;
      solution_.objective = objective;
    }
    solution_.gap = std::max(0.0, solution_.objective - bound_);
  }

  // The derivative along the line rises and is piecewise linear. Newton's method finds its root, inside a bracket.
  double exact_line_search(const Vector& direction, double decrement) {
    constexpr int kMaxTrials = 100;
    constexpr double kFlat = 1e-3;
    const double along = dot_elements(weights_, direction, run_);
    const double square = dot_elements(direction, direction, run_);
    double low = 0;
    double high = kUnbounded;
    double length = 1;
    for (int trial = 0; trial < kMaxTrials; ++trial) {
      const auto [loss_slope, loss_curvature] = sum_pairs(problem_.n_rows(), run_, [&](std::int64_t row) {
        const double change = changes_[row];
        const double now = unclipped_multiplier(row, scores_[row] + (length * change));
        return std::array<double, 2>{dual_at(row, now) * change,
                                     static_cast<double>(is_curved(now)) * problem_.cost(row) * change * change};
      });
      const double slope = along + (length * square) - loss_slope;
      if (std::abs(slope) <= kFlat * decrement) return length;
      (slope < 0 ? low : high) = length;
      length -= slope / (square + (rho_ * loss_curvature));
      if (length > low && length < high) continue;
      length = low == 0 ? high / 8 : std::min(2 * low, (low + high) / 2);
    }
    return low;
  }

  const MarginProblem& problem_;
  Solution& solution_;
  Run& run_;
  NewtonSystem system_;
  bool is_hinge_;
  double max_multiplier_;
  double rho_;
  Vector weights_;
  Vector duals_;
  Vector multipliers_;
  Vector scores_;
  Vector changes_;
  Vector descent_;  // minus the gradient
  std::vector<std::int32_t> curved_;
  double gap_terms_ = 0;                // the gap, less the gradient's part
  double last_gap_terms_ = kUnbounded;  // when the multipliers last changed
  double bound_ = 0;
  int n_idle_steps_ = 0;
};

}  // namespace

void minimize_primal(const MarginProblem& problem, const Goal& goal, Solution& solution, Run& run) {
  // On separable data with large features, the margins' rounding can outweigh a small gap for ever.
  constexpr int kStallInterval = 50;
  constexpr double kSmallGap = 1e-3;
  Newton newton(problem, solution, run);
  double earlier_gap = kUnbounded;
  for (bool can_gain = true; can_gain && !goal.is_met(solution) && solution.n_iter < goal.max_iter;) {
    can_gain = newton.step();
    ++solution.n_iter;
    goal.on_progress(solution);
    run.check_interrupt();
    if (solution.n_iter % kStallInterval != 0) continue;
    if (solution.gap < kSmallGap * solution.objective && solution.gap > 0.9 * earlier_gap) return;
    earlier_gap = solution.gap;
  }
}

}  // namespace parlearn::detail::svm
