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
// A run of unknown length cannot decay its learning rate, so it uses a constant one near the mean of a linear decay.
constexpr double kConstantRateScale = 0.6;
constexpr double kMinGainPerPass = 3e-4;
constexpr int kPatience = 3;
constexpr double kMinAnnealingRatio = 1e-3;
// Times the run's passes and the guessed penalty, this caps the first pass's penalty. Fitted on runs of 2 to 20 passes
// on generated ratings and two sizes of MovieLens.
constexpr double kWarmUpSharePerPass = 0.125;
constexpr int kNomadPassesPerValidation = 5;

std::unique_ptr<Solver> make_solver(const Fit& fit, const Problem& problem) {
  if (is_sgd(fit.method)) {
    return make_sgd(problem, fit.method, fit.settings.learning_rate.value_or(kDefaultLearningRate),
                    fit.settings.random_state, fit.run);
  }
  return fit.method == Method::kCcdPlusPlus ? make_ccd_plus_plus(problem, fit.run)
                                            : make_alternating(problem, fit.method, fit.run);
}

}  // namespace

Trainer::Trainer(Fit& fit, const Problem& problem, const Validation* validation, std::string stage, int max_passes)
    : fit_(fit),
      problem_(problem),
      validation_(validation),
      stage_(std::move(stage)),
      log_(stage_, max_passes, fit.history, fit.run),
      solver_(make_solver(fit, problem)) {}

void Trainer::run_with_decay(Parameters& parameters, const Objective& objective, int passes,
                             double initial_rate_scale) {
  run_fixed_passes(parameters, objective, passes,
                   [&](int done) { return PassSettings{objective, initial_rate_scale * (passes - done) / passes}; });
}

void Trainer::run_with_annealing(Parameters& parameters, const MatrixFactorizationOptions& settings, int passes) {
  const Objective objective = objective_of(settings, fit_.units);
  const PenaltySpace space(problem_, settings, fit_.units, fit_.run);
  const double guess =
      objective_of(space.settings(space.guess(space.baseline_noise())), fit_.units).factor_penalty.weight;
  const double first = passes >= kMinAnnealingPasses ? guess : 0;
  const bool warms_up = is_sgd(fit_.method) && passes > 1 && passes < kMinAnnealingPasses;
  const double last = std::max(objective.factor_penalty.weight, kMinAnnealingRatio * first);
  const int annealing_passes = first > 2 * last ? passes / 2 : 0;
  run_fixed_passes(parameters, objective, passes, [&](int done) {
    Objective now = objective;
    if (warms_up && done == 0)
      now.factor_penalty.weight = std::min(now.factor_penalty.weight, kWarmUpSharePerPass * passes * guess);
    if (done < annealing_passes)
      now.factor_penalty.weight = first * std::pow(last / first, 1.0 * done / annealing_passes);
    return PassSettings{now, 1 - (1.0 * done / passes)};
  });
}

int Trainer::run_with_early_stopping(Parameters& parameters, const Objective& objective, int min_passes,
                                     int max_passes) {
  RunProgress& run = begin_run(parameters, objective, max_passes);
  if (run.passes == 0) run = {0, 0, 1, std::numeric_limits<double>::infinity()};
  while (run.passes < max_passes && (run.passes < min_passes || run.passes < run.best_pass + kPatience)) {
    const int segment = passes_overlap() ? std::min(max_passes - run.passes, 1 + (run.passes / 4)) : 1;
    run_segment(parameters, segment, true, [&](int /*pass*/) { return PassSettings{objective, kConstantRateScale}; });
    run.passes += segment;
    const double previous = std::exchange(run.score, validation_error_);
    // Sparse data has a plateau while the factors grow. At its end the latest gain is large, though the mean is not.
    const bool is_falling = run.score < std::min(run.best_score, previous * (1 - (kMinGainPerPass * segment)));
    if (is_falling || run.score < run.best_score * (1 - (kMinGainPerPass * (run.passes - run.best_pass)))) {
      run.best_score = run.score;
      run.best_pass = run.passes;
    }
    fit_.checkpoints.save_if_due({});
  }
  return run.best_pass;
}

RunProgress& Trainer::begin_run(Parameters& parameters, const Objective& objective, int passes) {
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
  if (base_model_ != nullptr) {
    for (Side* side : {&base_model_->users, &base_model_->items}) {
      const bool of_users = side == &base_model_->users;
      // "trunk" is the base model's name in the checkpoint file.
      state.tables.push_back({"trunk.factors", of_users, all_rows(side->factors)});
      state.tables.push_back({"trunk.biases", of_users, as_column(side->biases)});
    }
  }
  RunProgress& run = fit_.checkpoints.begin_run(state);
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
void Trainer::run_fixed_passes(Parameters& parameters, const Objective& objective, int passes,
                               const std::function<PassSettings(int)>& settings) {
  int interval = passes_overlap() ? kNomadPassesPerValidation : 1;
  const bool shares_items = is_sgd(fit_.method) && !fit_.run.ranks().is_single();
  if (validation_ == nullptr || (shares_items && stage_ == "search")) interval = passes;
  RunProgress& run = begin_run(parameters, objective, passes);
  while (run.passes < passes) {
    const int done = run.passes;
    const int to_validation = std::min(interval - (done % interval), passes - done);
    const int segment = std::min(to_validation, fit_.checkpoints.passes_until_check());
    run_segment(parameters, segment, segment == to_validation, [&](int pass) { return settings(done + pass); });
    run.passes += segment;
    run.score = validation_error_;
    fit_.checkpoints.save_if_due({});
  }
}

// Reports each pass, and may validate the last.
void Trainer::run_segment(Parameters& parameters, int passes, bool validated,
                          const std::function<PassSettings(int)>& settings) {
  double loss = 0;
  int left = passes;
  const auto report = [&](double squares) {
    const double error = std::sqrt(squares / static_cast<double>(problem_.n_ratings));
    // The other solvers cannot raise the objective, though a warm start may begin far off.
    if (!std::isfinite(error) || (is_sgd(fit_.method) && error > kDivergedError)) throw_diverged(fit_);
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
  if (is_sgd(fit.method)) {
    message << "lower learning_rate from " << fit.settings.learning_rate.value_or(kDefaultLearningRate)
            << " (the default is " << kDefaultLearningRate << "), or use solver 'als', which takes no steps";
  } else {
    message << "raise regularization";
  }
  if (fit.starts_warm) message << "; if the earlier model's ratings had another scale, turn warm_start off";
  throw DivergenceError(message.str());
}

}  // namespace parlearn::detail
