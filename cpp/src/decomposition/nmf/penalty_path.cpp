#include "decomposition/nmf/penalty_path.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "decomposition/nmf/descent.hpp"
#include "decomposition/nmf/local_search.hpp"

namespace parlearn::detail::nmf {
namespace {

// Strengths are |X| / 2^step. A ridge above the top singular value would leave nothing.
constexpr int kFirstStep = 4;
constexpr int kLastStep = 22;
constexpr double kRmseTolerance = 1.01;  // a ratio of errors that is put down to chance

double held_out_rmse(const HeldOut& held, const Factors<double>& factors, Run& run) {
  constexpr std::int64_t kGrain = 1024;
  const auto rows = static_cast<std::int64_t>(held.size());
  const double squares = run.sum((rows + kGrain - 1) / kGrain, [&](std::int64_t range, int /*thread*/) {
    double total = 0;
    for (std::int64_t row = range * kGrain; row < std::min(rows, (range + 1) * kGrain); ++row) {
      const double* w = factors[kW].row(row);
      for (const HeldEntry& entry : held[row]) {
        const double error = std::inner_product(w, w + factors[kW].cols(), factors[kH].row(entry.col), -entry.value);
        total += error * error;
      }
    }
    return total;
  });
  std::size_t count = 0;
  for (const auto& entries : held) count += entries.size();
  return std::sqrt(squares / static_cast<double>(std::max<std::size_t>(count, 1)));
}

}  // namespace

double choose_penalty(const Entries& training, const HeldOut& held, double l1_ratio, Factors<double>& factors,
                      Random& random, const std::function<void(Progress)>& on_step, Run& run) {
  Factors<double> path = copy_as<double>(factors, run);
  Workspace<double> workspace;
  double best_strength = 0;
  double least_error = std::numeric_limits<double>::infinity();
  double last_error = least_error;
  double objective = training.totals().squares / 2;
  int rises = 0;
  for (int step = kFirstStep; step <= kLastStep && rises < 2;) {
    const double strength = std::ldexp(std::sqrt(training.totals().squares), -step);
    const Penalty penalty = Penalty::mixed(strength, l1_ratio);
    const Problem problem{training, {penalty, penalty}};
    reseed_dead_components(problem, path, objective, random, run);
    objective = descend(problem, path, {12, 1e-2}, workspace, run).objective;
    const double error = held_out_rmse(held, path, run);
    // If a penalty gains next to nothing, the weakest stays closest to the plain objective. It is not 0, so that a
    // row with few entries still has one best answer.
    if (error <= (step == kLastStep ? kRmseTolerance : 1) * least_error) {
      least_error = error;
      best_strength = strength;
      factors = copy_as<double>(path, run);
    }
    rises = error > kRmseTolerance * least_error ? rises + 1 : 0;
    on_step({"search", 0, kLastStep - kFirstStep + 1, 0, objective, error});
    const bool is_level = step > kFirstStep + 2 && std::abs(error - last_error) <= 0.002 * error;
    step = step == kLastStep ? step + 1 : std::min(kLastStep, step + (is_level ? 3 : 1));
    last_error = error;
  }
  return best_strength;
}

}  // namespace parlearn::detail::nmf
