#include "recommenders/factorization/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>
#include <utility>

#include "parlearn/errors.hpp"
#include "ranks/ranks.hpp"
#include "recommenders/factorization/penalty_space.hpp"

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
      log_(stage_, most_passes, fit.history, fit.run),
      solver_(make_solver(fit, problem)) {}

void Trainer::run_cooled(Parameters& parameters, const Objective& objective, int passes, double heat) {
  run_planned(parameters, objective, passes,
              [&](int done) { return PassSettings{objective, heat * (passes - done) / passes}; });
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
  run_planned(parameters, objective, passes, [&](int done) {
    Objective now = objective;
    if (done < eased_passes) now.factor_penalty.weight = first * std::pow(last / first, 1.0 * done / eased_passes);
    return PassSettings{now, 1 - (1.0 * done / passes)};
  });
}

int Trainer::run_until_stalled(Parameters& parameters, const Objective& objective, int fewest, int most) {
  RunTally& run = begin_run(parameters, objective, most);
  if (run.passes == 0) run = {0, 0, 1, std::numeric_limits<double>::infinity()};
  while (run.passes < most && (run.passes < fewest || run.passes < run.best_pass + kPatience)) {
    const int stretch = passes_overlap() ? std::min(most - run.passes, 1 + (run.passes / 4)) : 1;
    run_stretch(parameters, stretch, true, [&](int /*pass*/) { return PassSettings{objective, kSteadyCooling}; });
    run.passes += stretch;
    run.score = validation_error_;
    if (run.score < run.best_score * (1 - (kAppreciableGain * (run.passes - run.best_pass)))) {
      run.best_score = run.score;
      run.best_pass = run.passes;
    }
    fit_.checkpoints.offer({});
  }
  return run.best_pass;
}

RunTally& Trainer::begin_run(Parameters& parameters, const Objective& objective, int passes) {
  MatrixFactorizationOptions settings = fit_.settings;
  if (stage_ == "search") {
    write_objective(objective, fit_.units, settings);
    settings.max_iter = passes;
  }
  const auto view = [](Side& side, const Buffer<float>& baseline_biases) {
    return RunSide{all_rows(side.factors), side.biases, baseline_biases};
  };
  RunState state{settings,
                 view(parameters.users, problem_.baseline.user_biases),
                 view(parameters.items, problem_.baseline.item_biases),
                 solver_->tables(),
                 fit_.units.factor,
                 fit_.units.rating};
  if (trunk_ != nullptr) {
    for (Side* side : {&trunk_->users, &trunk_->items}) {
      const bool of_users = side == &trunk_->users;
      state.tables.push_back({"trunk.factors", of_users, all_rows(side->factors)});
      state.tables.push_back({"trunk.biases", of_users, as_column(side->biases)});
    }
  }
  RunTally& run = fit_.checkpoints.begin_run(state);
  if (run.passes == 0) {
    solver_->restart();
  } else {
    solver_->resume(parameters, run.passes, fit_.run);
    log_.skip(run.passes);
    validation_error_ = run.score;
  }
  return run;
}

bool Trainer::passes_overlap() const { return fit_.method == Method::kNomad && !fit_.run.ranks().is_single(); }

// Across ranks, validating makes SGD share the items, and NOMAD drain its tokens too. A search needs only the last.
void Trainer::run_planned(Parameters& parameters, const Objective& objective, int passes,
                          const std::function<PassSettings(int)>& settings) {
  int most = passes_overlap() ? kLapsBetweenValidations : 1;
  const bool shares_items = takes_steps(fit_.method) && !fit_.run.ranks().is_single();
  if (validation_ == nullptr || (shares_items && stage_ == "search")) most = passes;
  RunTally& run = begin_run(parameters, objective, passes);
  while (run.passes < passes) {
    const int done = run.passes;
    const int to_validation = std::min(most - (done % most), passes - done);
    const int stretch = std::min(to_validation, fit_.checkpoints.stretch());
    run_stretch(parameters, stretch, stretch == to_validation, [&](int pass) { return settings(done + pass); });
    run.passes += stretch;
    run.score = validation_error_;
    fit_.checkpoints.offer({});
  }
}

// Reports each pass, and may validate the last.
void Trainer::run_stretch(Parameters& parameters, int passes, bool validated,
                          const std::function<PassSettings(int)>& settings) {
  double loss = 0;
  int left = passes;
  const auto report = [&](double squares) {
    const double error = std::sqrt(squares / static_cast<double>(problem_.n_ratings));
    // The other solvers cannot raise the objective, though a warm start may begin far off.
    if (!std::isfinite(error) || (takes_steps(fit_.method) && error > kDivergedError)) throw_diverged(fit_);
    loss = error * fit_.units.rating;
    if (--left > 0) log_.add(loss);
  };
  solver_->run_passes(parameters, {passes, settings, report}, fit_.run);
  if (!validated || validation_ == nullptr) return log_.add(loss);
  validation_error_ = validation_->error(problem_, parameters, fit_.run);
  log_.add(loss, validation_error_ * fit_.units.rating);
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
