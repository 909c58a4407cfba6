#pragma once
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/run.hpp"
#include "parlearn/matrix_factorization.hpp"
#include "recommenders/base/tuning/tuner.hpp"
#include "recommenders/factorization/problem.hpp"
#include "recommenders/factorization/settings.hpp"
#include "recommenders/factorization/solver.hpp"
#include "recommenders/factorization/validation.hpp"

namespace parlearn::detail {

/// What a fit is for, and where it records its passes.
struct Fit {
  MatrixFactorizationOptions settings;
  Method method;
  Units units;
  bool starts_warm;
  Run& run;
  std::vector<Progress>& history;
  Checkpoints& checkpoints;
};

inline constexpr int kMinAnnealingPasses = 24;

/// Runs a solver's passes on one problem: decays the learning rate, detects divergence, validates and reports.
class Trainer {
 public:
  /// `validation` may be null. `max_passes` is only shown in reports.
  Trainer(Fit& fit, const Problem& problem, const Validation* validation, std::string stage, int max_passes);

  /// Runs exactly `passes`, while the learning rate falls linearly from `initial_rate_scale` times its value towards
  /// zero.
  void run_with_decay(Parameters& parameters, const Objective& objective, int passes, double initial_rate_scale);

  /// As run_with_decay, from a cold start. Under a very small penalty, noise that the first passes fit is rarely
  /// unlearned. So a long run starts with a larger penalty, and anneals it geometrically to the settings' own over its
  /// first half. A short run of SGD has the opposite fault: the penalty slows the factors' growth from their small
  /// start, which takes most of the run. So its first pass has a lighter one.
  void run_with_annealing(Parameters& parameters, const MatrixFactorizationOptions& settings, int passes);

  /// Runs until the validation error stops falling, for between `min_passes` and `max_passes`. Returns the last pass
  /// that lowered it appreciably.
  int run_with_early_stopping(Parameters& parameters, const Objective& objective, int min_passes, int max_passes);

  /// Adds the search's base model to the checkpoints. It must outlive the trainer's runs.
  void keep(Parameters& base_model) { base_model_ = &base_model; }

  /// After the last pass, in the solvers' units.
  [[nodiscard]] double validation_error() const { return validation_error_; }
  [[nodiscard]] int passes_done() const { return log_.steps(); }

 private:
  RunProgress& begin_run(Parameters& parameters, const Objective& objective, int passes);
  void run_fixed_passes(Parameters& parameters, const Objective& objective, int passes,
                        const std::function<PassSettings(int)>& settings);
  void run_segment(Parameters& parameters, int passes, bool validated,
                   const std::function<PassSettings(int)>& settings);
  [[nodiscard]] bool passes_overlap() const;

  Fit& fit_;
  const Problem& problem_;
  const Validation* validation_;
  std::string stage_;
  StageLog log_;
  std::unique_ptr<Solver> solver_;
  Parameters* base_model_ = nullptr;
  double validation_error_ = 0;
};

/// The DivergenceError for this fit.
[[noreturn]] void throw_diverged(const Fit& fit);

}  // namespace parlearn::detail
