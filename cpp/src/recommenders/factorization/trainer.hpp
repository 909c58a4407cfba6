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

/// What a fit is for, and where it writes down its passes.
struct Fit {
  MatrixFactorizationOptions settings;
  Method method;
  Units units;
  bool starts_warm;
  Run& run;
  std::vector<Progress>& history;
  Checkpoints& checkpoints;
};

inline constexpr int kFewestPassesToEase = 24;

/// Runs a solver's passes on one problem: cools the steps, watches for divergence, validates and reports.
class Trainer {
 public:
  /// `validation` may be null. `most_passes` is only shown in reports.
  Trainer(Fit& fit, const Problem& problem, const Validation* validation, std::string stage, int most_passes);

  /// Runs exactly `passes`, with steps falling linearly from `heat` times the learning rate toward zero.
  void run_cooled(Parameters& parameters, const Objective& objective, int passes, double heat);

  /// As run_cooled, from a cold start. Under a very light penalty, noise that the first passes fit is hardly ever
  /// unlearned, so a long run eases the penalty down to the settings' own over its first half.
  void run_eased(Parameters& parameters, const MatrixFactorizationOptions& settings, int passes);

  /// Runs until the validation error stalls, but at least `fewest` passes and at most `most`.
  /// Returns the last pass that lowered it appreciably.
  int run_until_stalled(Parameters& parameters, const Objective& objective, int fewest, int most);

  /// Has checkpoints keep these too, which later runs start from. They must outlive the trainer's runs.
  void keep(Parameters& trunk) { trunk_ = &trunk; }

  /// After the last pass, in the solvers' units.
  [[nodiscard]] double validation_error() const { return validation_error_; }
  [[nodiscard]] int passes_done() const { return log_.steps(); }

 private:
  RunTally& begin_run(Parameters& parameters, const Objective& objective, int passes);
  void run_planned(Parameters& parameters, const Objective& objective, int passes,
                   const std::function<PassSettings(int)>& settings);
  void run_stretch(Parameters& parameters, int passes, bool validated,
                   const std::function<PassSettings(int)>& settings);
  [[nodiscard]] bool passes_overlap() const;

  Fit& fit_;
  const Problem& problem_;
  const Validation* validation_;
  std::string stage_;
  StageLog log_;
  std::unique_ptr<Solver> solver_;
  Parameters* trunk_ = nullptr;
  double validation_error_ = 0;
};

/// The DivergenceError for this fit.
[[noreturn]] void throw_diverged(const Fit& fit);

}  // namespace parlearn::detail
