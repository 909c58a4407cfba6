#pragma once
#include <cstdint>
#include <functional>
#include <memory>

#include "core/run.hpp"
#include "recommenders/factor_models/checkpoints.hpp"
#include "recommenders/factorization/problem.hpp"

namespace parlearn::detail {

enum class Method : std::uint8_t { kSgd, kHogwild, kNomad, kAls, kCcd, kCcdPlusPlus };

constexpr bool is_sgd(Method method) {
  return method == Method::kSgd || method == Method::kHogwild || method == Method::kNomad;
}

struct PassSettings {
  Objective objective;
  double rate_scale;  ///< Multiplies the learning rate of the SGD solvers.
};

struct Passes {
  int count;
  /// Of each pass, from 0. Any thread may ask.
  std::function<PassSettings(int)> settings;
  /// Gets each pass's sum of squared errors on all ranks. It may neither read the parameters nor call a collective.
  std::function<void(double)> report;
};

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

  /// What it carries from pass to pass, beside the parameters. It is current when they are.
  virtual StateTables tables() { return {}; }

  /// In place of restart: goes on from the parameters and tables that `passes` of a run had left.
  virtual void resume(Parameters& /*parameters*/, int /*passes*/, Run& /*run*/) {}

  /// Runs one pass or more. Only when it returns are the parameters current, and the items the same on all ranks.
  /// Until a restart, they must come back unchanged.
  virtual void run_passes(Parameters& parameters, const Passes& passes, Run& run);

 private:
  /// One pass over the data. Returns this rank's part of the sum of squared errors, as met during it.
  virtual double pass(Parameters& parameters, const Objective& objective, double rate_scale, Run& run) = 0;
};

std::unique_ptr<Solver> make_sgd(const Problem& problem, Method method, double learning_rate, std::uint64_t seed,
                                 Run& run);
std::unique_ptr<Solver> make_alternating(const Problem& problem, Method method, Run& run);
std::unique_ptr<Solver> make_ccd_plus_plus(const Problem& problem, Run& run);

}  // namespace parlearn::detail
