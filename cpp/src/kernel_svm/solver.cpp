// Decomposition with large working sets (Joachims, 1999; Wen et al., 2018). Each round solves for the worst violators
// and the recent free variables, then updates the gradient by one product with the rows whose coefficients changed.
#include "kernel_svm/solver.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "core/dense.hpp"
#include "kernel_svm/free_newton.hpp"
#include "kernel_svm/working_set.hpp"
#include "support/flush_denormals.hpp"

namespace parlearn::detail::kernel_svm {
namespace {

constexpr double kRounding = std::numeric_limits<double>::epsilon();
constexpr double kUnlimited = std::numeric_limits<double>::infinity();
constexpr double kSelectionCost = 8;  // cycles for each variable in a round

// These were fitted on a9a, Fashion-MNIST, the digits and generated data of 2 to 20 features, with C from 1 to 1,000.
constexpr std::int64_t kWholeProblem = 128;        // so few variables are one working set
constexpr double kRoundReduction = 0.1;            // a round solves its working set to this share of the violation
constexpr std::int64_t kStepsForEachVariable = 2;  // in a burst
constexpr int kMaxBursts = 10;                     // in a round
constexpr double kNewtonShare = 0.5;               // of the time of bursts that fall short
constexpr double kShrunkBudget = 8;  // a shrunk problem returns after this many times the cost of returning

// Some of the problem's variables. The arrays are padded with variables whose bounds are 0.
struct Variables {
  Variables(std::int64_t size, double tube) : ids(size), epsilon(tube) {
    for (std::vector<double>* array : {&lower, &upper, &coef, &gradient, &up, &down}) array->resize(padded(size));
  }

  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(ids.size()); }

  kernels::SmoVariables view() {
    return {padded(size()), lower.data(), upper.data(), epsilon, coef.data(), gradient.data(), up.data(), down.data()};
  }

  [[nodiscard]] Variables subset(const std::vector<std::int32_t>& places) const {
    Variables some(static_cast<std::int64_t>(places.size()), epsilon);
    for (std::int64_t at = 0; at < some.size(); ++at) {
      some.ids[at] = ids[places[at]];
      some.lower[at] = lower[places[at]];
      some.upper[at] = upper[places[at]];
      some.coef[at] = coef[places[at]];
      some.gradient[at] = gradient[places[at]];
    }
    svm_kernels().set_offsets(some.view());
    return some;
  }

  // Copies a variable of a subset, less its gradient.
  void assign(std::int64_t place, const Variables& some, std::int64_t at) {
    coef[place] = some.coef[at];
    up[place] = some.up[at];
    down[place] = some.down[at];
  }

  std::vector<std::int32_t> ids;
  double epsilon;
  std::vector<double> lower, upper, coef, gradient, up, down;
};

class Decomposition {
 public:
  Decomposition(KernelMatrix& kernel, const SolverSettings& settings, std::int64_t& n_steps, Run& run)
      : kernel_(kernel), settings_(settings), n_steps_(n_steps), run_(run) {}

  // Turns the targets into the gradient at the starting coefficients.
  void start(Variables& all) {
    std::vector<std::int32_t> ids;
    std::vector<double> weights;
    for (std::int64_t at = 0; at < all.size(); ++at) {
      if (all.coef[at] == 0) continue;
      ids.push_back(all.ids[at]);
      weights.push_back(-all.coef[at]);
      record_change(0, all.coef[at], kernel_.diagonal(all.ids[at]));
    }
    kernel_.add_products(all.ids, ids, weights.data(), all.gradient.data());
    svm_kernels().set_offsets(all.view());
  }

  // Solves for these variables, with the others fixed. Returns nothing if the work passes the deadline first.
  std::optional<SolverEnd> solve(Variables& active, double deadline) {  // NOLINT(misc-no-recursion)
    kernel_.set_active(active.ids);
    std::vector<std::int32_t> working_set = first_ids(active.size());
    std::vector<std::int64_t> n_moves(active.size());
    std::int64_t n_changed = active.size();
    const double row_cost = kernel_.entry_cost() * static_cast<double>(active.size());
    double repeated_work = 0;  // on rows that had moved before, which is what shrinking would make cheaper
    for (bool is_first = true;; is_first = false) {
      run_.check_interrupt();
      const SlopeRange range = slope_range(active.view());
      if (!settings_.proceed(range.violation(), magnification())) return SolverEnd::kStopped;
      if (!(range.violation() > tolerance(range))) return SolverEnd::kConverged;
      if (n_steps_ >= settings_.max_steps) return SolverEnd::kStepLimit;
      if (!is_first && work_ > deadline) return std::nullopt;

      // Shrinking loses the cache, and ends with a product for the rows that it set aside.
      const double shrinking_cost = row_cost * static_cast<double>(working_set.size());
      if (settings_.shrinking && active.size() > kWholeProblem && repeated_work > shrinking_cost) {
        if (const auto unsettled = unsettled_places(active, range); 2 * unsettled.size() <= active.ids.size()) {
          const std::int64_t steps_before = n_steps_;
          const auto end =
              solve_shrunk(active, unsettled, std::min(deadline, work_ + (kShrunkBudget * shrinking_cost)));
          if (end == SolverEnd::kStopped) return end;
          if (n_steps_ > steps_before) continue;
        }
      }

      if (active.size() > kWholeProblem) {
        working_set = choose_working_set(active.view(), range, working_set, n_nonzero_, n_changed, random_);
      }
      std::vector<CoefChange> changes = solve_working_set(active, working_set, range);
      if (changes.empty()) return SolverEnd::kConverged;  // every step was lost in rounding
      n_changed = static_cast<std::int64_t>(changes.size());
      double first_moves_work = 0;
      for (CoefChange& change : changes) {
        change.n_earlier = n_moves[change.place]++;
        first_moves_work += change.n_earlier == 0 ? row_cost : 0;
      }
      const double work = kernel_.update(changes, active.gradient.data()) + (kSelectionCost * active.size());
      work_ += work;
      repeated_work += std::max(0.0, work - first_moves_work);
    }
  }

 private:
  [[nodiscard]] double magnification() const { return std::sqrt(std::max(0.0, squares_) * largest_diagonal_); }

  [[nodiscard]] double tolerance(SlopeRange range) const {
    return std::max(settings_.tol, 4 * kRounding * (magnification() + std::abs(range.top)));
  }

  void record_change(double before, double after, double diagonal) {
    squares_ += (after - before) * (after + before) * std::abs(diagonal);
    largest_diagonal_ = std::max(largest_diagonal_, std::abs(diagonal));
    n_nonzero_ += (after != 0 ? 1 : 0) - (before != 0 ? 1 : 0);
  }

  // The variables that are free, or in some violating pair.
  static std::vector<std::int32_t> unsettled_places(const Variables& active, SlopeRange range) {
    std::vector<std::int32_t> places;
    for (std::int32_t at = 0; at < active.size(); ++at) {
      const double gradient = active.gradient[at];
      if (gradient + active.up[at] >= range.bottom || gradient + active.down[at] <= range.top) places.push_back(at);
    }
    return places;
  }

  // NOLINTNEXTLINE(misc-no-recursion): each level has at most half of the variables.
  std::optional<SolverEnd> solve_shrunk(Variables& active, const std::vector<std::int32_t>& places, double deadline) {
    Variables some = active.subset(places);
    const std::optional<SolverEnd> end = solve(some, deadline);
    kernel_.set_active(active.ids);
    std::vector<std::int32_t> moved;
    std::vector<double> weights;
    std::vector<std::int32_t> rest;
    std::vector<std::int32_t> rest_ids;
    for (std::int32_t place = 0, at = 0; place < active.size(); ++place) {
      if (at == some.size() || places[at] != place) {
        rest.push_back(place);
        rest_ids.push_back(active.ids[place]);
        continue;
      }
      if (some.coef[at] != active.coef[place]) {
        moved.push_back(some.ids[at]);
        weights.push_back(active.coef[place] - some.coef[at]);
      }
      active.gradient[place] = some.gradient[at];
      active.assign(place, some, at++);
    }
    std::vector<double> sums(rest.size());
    kernel_.add_products(rest_ids, moved, weights.data(), sums.data());
    for (std::size_t at = 0; at < rest.size(); ++at) active.gradient[rest[at]] += sums[at];
    work_ += kernel_.entry_cost() * static_cast<double>(rest.size()) * static_cast<double>(moved.size());
    return end;
  }

  std::vector<CoefChange> solve_working_set(Variables& active, std::vector<std::int32_t> places, SlopeRange range) {
    std::sort(places.begin(), places.end());  // so that cached rows are read in order
    Variables some = active.subset(places);
    const std::int64_t size = some.size();
    const std::int64_t stride = padded(size) + 8;  // never a power of two, whose columns would share cache sets
    if (block_.size() < size * stride) block_ = Buffer<double>(2 * size * stride);
    const MatrixView<double> block(block_.data(), size, size, stride);
    kernel_.fill_block(places, block);
    std::vector<double> diagonal(stride);
    double least_diagonal = std::numeric_limits<double>::max();
    for (std::int64_t at = 0; at < size; ++at) {
      diagonal[at] = block(at, at);
      if (diagonal[at] != 0) least_diagonal = std::min(least_diagonal, std::abs(diagonal[at]));
      std::fill(block.row(at) + size, block.row(at) + stride, 0.0);
    }
    // A pair with no curvature, as two equal rows have, steps to its bounds.
    const double min_curvature = std::clamp(kRounding * least_diagonal, 1e-200, kRounding);
    const bool is_whole = size == active.size();
    const double goal = std::max(tolerance(range) / 2, is_whole ? 0 : kRoundReduction * range.violation());
    optimize({some.view(), block.data(), stride, diagonal.data(), min_curvature, goal, 0},
             is_whole && size <= kWholeProblem);
    work_ += 2.0 * static_cast<double>(size * size);

    std::vector<CoefChange> changes;
    for (std::int64_t at = 0; at < size; ++at) {
      const double before = active.coef[places[at]];
      if (some.coef[at] == before) continue;
      changes.push_back({places[at], some.coef[at] - before, is_free(some.view(), at)});
      record_change(before, some.coef[at], diagonal[at]);
      active.assign(places[at], some, at);
    }
    return changes;
  }

  // Steps on two variables, in bursts. Those that fall short of the goal earn time for Newton's method.
  // With `polishes`, that also runs once the goal is met, which usually leaves a small problem exact.
  void optimize(kernels::SmoProblem problem, bool polishes) {
    const std::int64_t size = problem.variables.size;
    for (int burst = 0; burst < kMaxBursts; ++burst) {
      problem.max_steps = std::min(settings_.max_steps - n_steps_, kStepsForEachVariable * size);
      const std::int64_t n_steps = svm_kernels().smo(problem);
      const auto cycles = static_cast<double>(n_steps * (100 + (2 * size)));
      n_steps_ += n_steps;
      work_ += cycles;
      const bool is_solved = n_steps < problem.max_steps;
      if (n_steps_ == settings_.max_steps || (is_solved && !std::exchange(polishes, false))) return;
      newton_budget_ += kNewtonShare * cycles;
      problem.max_steps = settings_.max_steps - n_steps_;
      const NewtonWork newton = optimize_free_variables(problem, is_solved ? kUnlimited : newton_budget_);
      n_steps_ += newton.n_steps;
      newton_budget_ -= newton.cycles;
      work_ += newton.cycles;
      run_.check_interrupt();
    }
  }

  KernelMatrix& kernel_;
  const SolverSettings& settings_;
  std::int64_t& n_steps_;
  Run& run_;
  Buffer<double> block_;
  double work_ = 0;  // in estimated cycles, so that decisions do not depend on a clock
  Random random_{0, Stream::kDuals};
  double newton_budget_ = 0;
  double squares_ = 0;
  double largest_diagonal_ = 0;
  std::int64_t n_nonzero_ = 0;
};

// The mean slope of the free variables, or without any, the middle of the range that the others allow.
double intercept_of(const kernels::SmoVariables& variables) {
  double total = 0;
  double n_free = 0;
  for (std::int64_t at = 0; at < variables.size; ++at) {
    if (!is_free(variables, at)) continue;
    total += variables.gradient[at] + variables.up[at];
    ++n_free;
  }
  if (n_free > 0) return total / n_free;
  const SlopeRange range = slope_range(variables);
  if (std::isfinite(range.violation())) return (range.top + range.bottom) / 2;
  if (std::isfinite(range.top)) return range.top;  // only one class has weight
  return std::isfinite(range.bottom) ? range.bottom : 0;
}

}  // namespace

SolverEnd solve_dual(const DualProblem& problem, KernelMatrix& kernel, const SolverSettings& settings,
                     DualSolution& solution, Run& run) {
  const FlushDenormals flush;  // as inside a team, where other numbers of threads would run this
  Variables all(static_cast<std::int64_t>(problem.ids.size()), problem.epsilon);
  all.ids = problem.ids;
  std::copy(problem.lower.begin(), problem.lower.end(), all.lower.begin());
  std::copy(problem.upper.begin(), problem.upper.end(), all.upper.begin());
  std::copy(problem.targets.begin(), problem.targets.end(), all.gradient.begin());
  std::copy(solution.coef.begin(), solution.coef.end(), all.coef.begin());
  Decomposition decomposition(kernel, settings, solution.n_steps, run);
  decomposition.start(all);
  const SolverEnd end = *decomposition.solve(all, kUnlimited);
  solution.intercept = intercept_of(all.view());
  solution.coef.assign(all.coef.begin(), all.coef.begin() + all.size());
  solution.gradient.assign(all.gradient.begin(), all.gradient.begin() + all.size());
  return end;
}

}  // namespace parlearn::detail::kernel_svm
