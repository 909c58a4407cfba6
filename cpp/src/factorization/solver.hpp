#pragma once
#include <cstdint>
#include <memory>

#include "core/run.hpp"
#include "factorization/problem.hpp"

namespace parlearn::detail {

enum class Method : std::uint8_t { kSgd, kHogwild, kNomad, kAls, kCcd, kCcdPlusPlus };

constexpr bool takes_steps(Method method) {
  return method == Method::kSgd || method == Method::kHogwild || method == Method::kNomad;
}

/// Lowers the objective a pass at a time. It holds the problem's data in the layout that it needs, and the problem
/// must outlive it. Rows with no entries are left at zero.
class Solver {
 public:
  Solver() = default;
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  virtual ~Solver() = default;

  /// Forgets earlier passes, before a run from new parameters.
  virtual void restart() {}

  /// One pass over the data. `cooling`, up to 1, scales the steps of the solvers that take steps.
  /// Returns this rank's part of the sum of squared errors, as met during the pass.
  virtual double pass(Parameters& parameters, const Objective& objective, double cooling, Run& run) = 0;
};

std::unique_ptr<Solver> make_sgd(const Problem& problem, Method method, double learning_rate, std::uint64_t seed,
                                 Run& run);
std::unique_ptr<Solver> make_alternating(const Problem& problem, Method method, Run& run);
std::unique_ptr<Solver> make_ccd_plus_plus(const Problem& problem, Run& run);

}  // namespace parlearn::detail
