#include "factorization/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>
#include <utility>

#include "core/pass_log.hpp"
#include "core/ranks.hpp"
#include "factorization/penalty_space.hpp"
#include "parlearn/errors.hpp"

namespace parlearn::detail {
namespace {

// Predicting the global bias alone has an error of 1.
constexpr double kDivergedError = 3;
// A run of unknown length cannot be cooled, so it takes about a cooled run's mean step.
constexpr double kSteadyCooling = 0.6;
constexpr double kAppreciableGain = 3e-4;
constexpr int kPatience = 3;
constexpr double kDeepestEasing = 1e-3;
constexpr int kLapsBetweenValidations = 5;

std::unique_ptr<Solver> make_solver(const Fit& fit, const Problem& problem) {
  if (takes_steps(fit.method)) {
    return make_sgd(problem, fit.method, fit.settings.learning_rate.value_or(kDefaultLearningRate),
                    fit.settings.random_state, fit.run);
  }
  return fit.method == Method::kCcdPlusPlus ? make_ccd_plus_plus(problem, fit.run)
                                            : make_alternating(problem, fit.method, fit.run);
}

}  // namespace

Trainer::Trainer(Fit& fit, const Problem& problem, const Validation* validation, std::string stage, int most_passes)
    : fit_(fit),
      problem_(problem),
      validation_(validation),
      stage_(std::move(stage)),
      most_passes_(most_passes),
      solver_(make_solver(fit, problem)) {}

void Trainer::run_cooled(Parameters& parameters, const Objective& objective, int passes, double heat) {
  run_planned(parameters, passes, [&](int done) { return PassSettings{objective, heat * (passes - done) / passes}; });
}

void Trainer::run_eased(Parameters& parameters, const MatrixFactorizationOptions& settings, int passes) {
  const Objective objective = objective_of(settings, fit_.units);
  double first = 0;
  if (passes >= kFewestPassesToEase) {
    const PenaltySpace space(problem_, settings, fit_.units, fit_.run);
    first = objective_of(space.settings(space.guess(space.baseline_noise())), fit_.units).factor_penalty.weight;
  }
  const double last = std::max(objective.factor_penalty.weight, kDeepestEasing * first);
  const int eased_passes = first > 2 * last ? passes / 2 : 0;
  run_planned(parameters, passes, [&](int done) {
    Objective now = objective;
    if (done < eased_passes) now.factor_penalty.weight = first * std::pow(last / first, 1.0 * done / eased_passes);
    return PassSettings{now, 1 - (1.0 * done / passes)};
  });
}

int Trainer::run_until_stalled(Parameters& parameters, const Objective& objective, int fewest, int most) {
  solver_->restart();
  double best_error = std::numeric_limits<double>::infinity();
  int best = 1;
  for (int done = 0; done < most && (done < fewest || done < best + kPatience);) {
    const int stretch = passes_overlap() ? std::min(most - done, 1 + (done / 4)) : 1;
    run_stretch(parameters, stretch, [&](int /*pass*/) { return PassSettings{objective, kSteadyCooling}; });
    done += stretch;
    if (validation_error_ < best_error * (1 - (kAppreciableGain * (done - best)))) {
      best_error = validation_error_;
      best = done;
    }
  }
  return best;
}

bool Trainer::passes_overlap() const { return fit_.method == Method::kNomad && !fit_.run.ranks().alone(); }

// Across ranks, validating makes SGD share the items, and NOMAD drain its tokens too. A search needs only the last.
void Trainer::run_planned(Parameters& parameters, int passes, const std::function<PassSettings(int)>& settings) {
  int most = passes_overlap() ? kLapsBetweenValidations : 1;
  const bool shares_items = takes_steps(fit_.method) && !fit_.run.ranks().alone();
  if (validation_ == nullptr || (shares_items && stage_ == "search")) most = passes;
  solver_->restart();
  for (int done = 0; done < passes;) {
    const int stretch = std::min(most, passes - done);
    run_stretch(parameters, stretch, [&](int pass) { return settings(done + pass); });
    done += stretch;
  }
}

// Reports each pass, and validates the last.
void Trainer::run_stretch(Parameters& parameters, int passes, const std::function<PassSettings(int)>& settings) {
  Progress progress;
  int left = passes;
  const auto report = [&](double squares) {
    const double error = std::sqrt(squares / static_cast<double>(problem_.n_ratings));
    // The other solvers cannot raise the objective, though a warm start may begin far off.
    if (!std::isfinite(error) || (takes_steps(fit_.method) && error > kDivergedError)) throw_diverged(fit_);
    ++passes_done_;
    progress = {stage_, passes_done_, std::max(most_passes_, passes_done_), 0, error * fit_.units.rating, {}};
    if (--left > 0) log_pass(progress, fit_.history, fit_.run);
  };
  solver_->run_passes(parameters, {passes, settings, report}, fit_.run);
  if (validation_ != nullptr) {
    validation_error_ = validation_->error(problem_, parameters, fit_.run);
    progress.validation = validation_error_ * fit_.units.rating;
  }
  log_pass(std::move(progress), fit_.history, fit_.run);
}

void throw_diverged(const Fit& fit) {
  std::ostringstream message;
  message << "training diverged: ";
  if (takes_steps(fit.method)) {
    message << "lower learning_rate from " << fit.settings.learning_rate.value_or(kDefaultLearningRate)
            << " (the default is " << kDefaultLearningRate << "), or use solver 'als', which takes no steps";
  } else {
    message << "raise regularization";
  }
  if (fit.starts_warm) message << "; if the earlier model's ratings had another scale, turn warm_start off";
  throw DivergenceError(message.str());
}

}  // namespace parlearn::detail
