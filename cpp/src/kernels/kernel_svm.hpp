#pragma once
// Sequential minimal optimisation with second-order selection (Fan, Chen and Lin, 2005), on a kernel matrix in memory.
#include "kernels/kernel_svm_api.hpp"
#include "kernels/kernel_tile.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr double kSmoInfinity = __builtin_inf();

inline void set_smo_offset(const SmoVariables& variables, std::int64_t at) {
  const double coef = variables.coef[at];
  const double epsilon = variables.epsilon;
  variables.up[at] = coef >= variables.upper[at] ? -kSmoInfinity : (coef >= 0 ? -epsilon : epsilon);
  variables.down[at] = coef <= variables.lower[at] ? kSmoInfinity : (coef > 0 ? -epsilon : epsilon);
}

inline void set_smo_offsets(const SmoVariables& variables) {
  for (std::int64_t at = 0; at < variables.size; ++at) set_smo_offset(variables, at);
}

// The first of the largest values in consecutive vectors.
class RunningArgmax {
 public:
  RunningArgmax() {
    for (int lane = 0; lane < kDoubleLanes; ++lane) next_[lane] = lane;
  }

  [[gnu::always_inline]] void take(Doubles values) {
    places_ = values > best_ ? next_ : places_;
    best_ = larger(values, best_);
    next_ += double{kDoubleLanes};
  }

  [[nodiscard]] double value() const {
    double best = best_[0];
    for (int lane = 1; lane < kDoubleLanes; ++lane) best = larger(best, best_[lane]);
    return best;
  }

  [[nodiscard]] std::int64_t place() const {
    const Doubles places = best_ == value() ? places_ : kSmoInfinity - Doubles{};
    double first = places[0];
    for (int lane = 1; lane < kDoubleLanes; ++lane) first = smaller(first, places[lane]);
    return static_cast<std::int64_t>(first);
  }

 private:
  Doubles best_ = -kSmoInfinity - Doubles{};
  Doubles places_{};
  Doubles next_{};
};

inline std::int64_t run_smo(const SmoProblem& problem) {
  const SmoVariables variables = problem.variables;
  double* const gradient = variables.gradient;
  const double* const diagonal = problem.diagonal;
  const Doubles min_curvature = problem.min_curvature - Doubles{};
  const double* raised_row = problem.kernel;
  const double* lowered_row = problem.kernel;
  double step = 0;
  for (std::int64_t n_steps = 0;; ++n_steps) {
    RunningArgmax highest;
    Doubles lowest = kSmoInfinity - Doubles{};
    for (std::int64_t at = 0; at < variables.size; at += kDoubleLanes) {
      const Doubles difference = load(lowered_row + at) - load(raised_row + at);
      const Doubles updated = multiply_add(step - Doubles{}, difference, load(gradient + at));
      store(gradient + at, updated);
      highest.take(updated + load(variables.up + at));
      lowest = smaller(updated + load(variables.down + at), lowest);
    }
    const double top = highest.value();
    double bottom = lowest[0];
    for (int lane = 1; lane < kDoubleLanes; ++lane) bottom = smaller(bottom, lowest[lane]);
    if (!(top - bottom > problem.tolerance) || n_steps == problem.max_steps) return n_steps;

    // The partner with which an unclipped step gains most: slope^2 / curvature.
    const std::int64_t raised = highest.place();
    raised_row = problem.kernel + (raised * problem.stride);
    RunningArgmax gains;
    for (std::int64_t at = 0; at < variables.size; at += kDoubleLanes) {
      const Doubles slope = larger(top - (load(gradient + at) + load(variables.down + at)), Doubles{});
      const Doubles curvature = (diagonal[raised] + load(diagonal + at)) - (2 * load(raised_row + at));
      gains.take(slope * slope / larger(curvature, min_curvature));
    }
    if (!(gains.value() > 0)) return n_steps;
    const std::int64_t lowered = gains.place();
    lowered_row = problem.kernel + (lowered * problem.stride);

    // A step ends at 0 too, where the slope of epsilon |coef| changes.
    double& rising = variables.coef[raised];
    double& falling = variables.coef[lowered];
    const double ceiling = rising < 0 ? 0 : variables.upper[raised];
    const double floor = falling > 0 ? 0 : variables.lower[lowered];
    const double curvature = (diagonal[raised] + diagonal[lowered]) - (2 * raised_row[lowered]);
    step = (top - (gradient[lowered] + variables.down[lowered])) / larger(curvature, problem.min_curvature);
    step = smaller(step, smaller(ceiling - rising, falling - floor));
    // Otherwise a rounding could leave a variable just off its bound, where it would count as free.
    const double reach = step * (1 + 0x1p-44);
    rising = reach >= ceiling - rising ? ceiling : rising + step;
    falling = reach >= falling - floor ? floor : falling - step;
    set_smo_offset(variables, raised);
    set_smo_offset(variables, lowered);
  }
}

inline constexpr KernelSvmKernels kKernelSvmKernels{kKernelTileKernels<float>, kKernelTileKernels<double>,
                                                    set_smo_offsets, run_smo};

}  // namespace
}  // namespace parlearn::kernels
