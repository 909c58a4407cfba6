// Chooses the penalty and the number of passes on validation data. A base model is trained at an initial guess, and
// each trial continues from it for a few passes with another penalty. The constants are heuristics, for which no data
// set is recorded; their comments give the reason for their size.
#include "recommenders/factorization/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "recommenders/base/tuning/tuner.hpp"
#include "recommenders/factorization/initialization.hpp"
#include "recommenders/factorization/penalty_space.hpp"
#include "support/option_checks.hpp"

namespace parlearn::detail {
namespace {

constexpr int kMaxPasses = 200;
// The search's budget, in final runs. With the final run and a second set-up, the fit then costs at most four plain
// runs.
constexpr double kSearchRuns = 2.6;
// On small data the budget is at least this many SGD updates, which take a fraction of a second.
constexpr double kMinBudgetUpdates = 4e7;
// The budget for trials that are full runs from a cold start.
constexpr double kFullTrialUpdates = 2e8;
constexpr int kMinFullTrials = 5;
// How far below the base model's penalty, in log2 units, a warm-started trial may go.
constexpr double kMaxWarmStartDistance = 1.25;
constexpr int kMaxTrials = 16;
constexpr int kMaxGuesses = 8;
// A smaller relative fall in validation RMSE does not count.
constexpr double kMinImprovement = 3e-4;
// Larger steps help a trial to forget the penalties that its start was trained with.
constexpr double kTrialLearningRateScale = 1.5;
// Even so, a few SGD passes overfit less than a whole run, which does best with a 7% heavier penalty than they do.
constexpr double kShortTrialCorrection = 0.1;

struct SolverProfile {
  int run;      // passes in which a well-penalised model of noisy ratings converges
  int trial;    // passes in which it adapts to nearby penalties
  double cost;  // of a pass, against SGD's
};

SolverProfile profile_of(Method method) {
  if (is_sgd(method)) return {20, 5, 1};
  return method == Method::kCcdPlusPlus ? SolverProfile{8, 2, 16} : SolverProfile{10, 3, 4};
}

// The cap on passes under early stopping, and otherwise their number.
int pass_limit(const Fit& fit) {
  return fit.settings.max_iter.value_or(stops_early(fit.settings) ? kMaxPasses : profile_of(fit.method).run);
}

// A coordinate search over the factors' penalty, with trials that start warm from one trained model. The biases keep
// their guessed penalty: the error hardly depends on it, and a light one fills lists with barely rated items.
class PenaltySearch {
 public:
  PenaltySearch(Fit& fit, const Problem& problem, const Validation& validation)
      : fit_(fit),
        problem_(problem),
        profile_(profile_of(fit.method)),
        limit_(pass_limit(fit)),
        space_(problem, fit.settings, fit.units, fit.run),
        trainer_(fit, problem, &validation, "search", budget(std::min(limit_, profile_.run))),
        base_model_(cold_start(problem, fit.settings, fit.method, std::min(limit_, profile_.run), fit.run)),
        trial_model_(problem, fit.settings.n_factors),
        best_(space_.guess(space_.baseline_noise())) {}

  MatrixFactorizationOptions run(double growth) {
    passes_ = train_base_model();
    // A problem that converges slowly also overfits too slowly for a short trial to see it. Where the data is
    // small, each trial is then a whole run; elsewhere the search stays near the base model's penalty.
    const double full_runs = std::min<double>(kMaxTrials, passes_for(kFullTrialUpdates) / passes_);
    full_trials_ = passes_ > profile_.run && full_runs >= kMinFullTrials;
    const int n_trials =
        full_trials_ ? static_cast<int>(full_runs) : (budget(passes_) - trainer_.passes_done()) / profile_.trial;
    if (!full_trials_) min_strength_ = best_[kStrength] - kMaxWarmStartDistance;
    if (!full_trials_) trainer_.keep(base_model_);
    if (n_trials >= 2) {
      Tuner<Point> tuner(best_, n_trials, [this](const Point& point) { return trial(point); });
      const double step = full_trials_ ? 1 : 0.4;
      tuner.start();
      refine(tuner, kStrength, -step);
      if (!fit_.settings.regularization_exponent) refine(tuner, kExponent, -0.25);
      refine(tuner, kStrength, -step / 2);
      best_ = tuner.best();
    }
    if (is_sgd(fit_.method) && !full_trials_) best_[kStrength] += kShortTrialCorrection;
    MatrixFactorizationOptions settings = space_.settings(best_, growth);
    settings.max_iter = passes_;
    return settings;
  }

 private:
  [[nodiscard]] double passes_for(double visits) const {
    return visits / (profile_.cost * static_cast<double>(problem_.n_ratings));
  }

  [[nodiscard]] int budget(int final_passes) const {
    const double most = final_passes + (static_cast<double>(kMaxTrials) * profile_.trial);
    return static_cast<int>(std::min({std::max(kSearchRuns * final_passes, passes_for(kMinBudgetUpdates)), most, 1e9}));
  }

  [[nodiscard]] Objective objective(const Point& point) const {
    return objective_of(space_.settings(point), fit_.units);
  }

  // Trains at the initial guess until the validation error stops falling. That guess treats the baseline's whole
  // residual as noise. While the model shows that the noise is much smaller, the guess is revised and training
  // continues. Returns the number of passes for the final run.
  int train_base_model() {
    int passes = trainer_.run_with_early_stopping(base_model_, objective(best_), profile_.run / 2, limit_);
    for (int round = 0; round < kMaxGuesses && passes < limit_; ++round) {
      const Point next = space_.guess(trainer_.validation_error());
      if (next[kStrength] > best_[kStrength] - 0.5) break;
      best_ = next;
      perturb_items(base_model_, problem_, fit_.settings, round, fit_.run);
      trainer_.run_with_decay(base_model_, objective(best_), profile_.trial, kTrialLearningRateScale);
      // The final run anneals the penalty over half of its passes, along the same path.
      passes = std::max(2 * trainer_.passes_done(), kMinAnnealingPasses);
    }
    // The penalty, not an early end, is what keeps this model from overfitting, so a short run gains nothing.
    return stops_early(fit_.settings) ? std::min(limit_, std::max(passes, profile_.run)) : limit_;
  }

  // Returns minus the error.
  std::optional<double> trial(const Point& point) {
    if (point[kExponent] < 0 || point[kExponent] > 1 || point[kStrength] < min_strength_) return std::nullopt;
    if (full_trials_) {
      trial_model_ = cold_start(problem_, fit_.settings, fit_.method, passes_, fit_.run);
      trainer_.run_with_annealing(trial_model_, space_.settings(point), passes_);
    } else {
      copy_parameters(base_model_, trial_model_, fit_.run);
      perturb_items(trial_model_, problem_, fit_.settings, kMaxGuesses, fit_.run);
      trainer_.run_with_decay(trial_model_, objective(point), profile_.trial, kTrialLearningRateScale);
    }
    return -trainer_.validation_error();
  }

  // A line search along one axis: steps while the error falls, then moves to the minimum of the parabola through the
  // last three points.
  static void refine(Tuner<Point>& tuner, PenaltyAxis axis, double step) {
    const auto moved = [&](double offset) {
      Point point = tuner.best();
      point[axis] += offset;
      return point;
    };
    tuner.move_to(moved(tuner.line_search(moved, step, kMinImprovement).offset));
  }

  Fit& fit_;
  const Problem& problem_;
  SolverProfile profile_;
  int limit_;
  PenaltySpace space_;
  Trainer trainer_;
  Parameters base_model_;
  Parameters trial_model_;
  Point best_;
  double min_strength_ = -std::numeric_limits<double>::infinity();
  int passes_ = 0;  // of the final run
  bool full_trials_ = false;
};

}  // namespace

bool needs_validation(const MatrixFactorizationOptions& options) {
  return !options.regularization || stops_early(options);
}

void choose_settings(Fit& fit, const Problem& problem, const Validation& validation, std::int64_t n_ratings) {
  if (!fit.settings.regularization) {
    const double growth = static_cast<double>(n_ratings) / static_cast<double>(problem.n_ratings);
    fit.settings = PenaltySearch(fit, problem, validation).run(growth);
    return;
  }
  default_unset_penalties(fit.settings);
  const int limit = pass_limit(fit);
  // Where stopping early matters, the final run is short, and this one must start as that will.
  Parameters parameters = cold_start(problem, fit.settings, fit.method, profile_of(fit.method).trial, fit.run);
  fit.settings.max_iter = Trainer(fit, problem, &validation, "search", limit)
                              .run_with_early_stopping(parameters, objective_of(fit.settings, fit.units),
                                                       profile_of(fit.method).run / 2, limit);
}

double warm_start_rate_scale(const Fit& fit) {
  return std::min(1.0, fit.settings.max_iter.value_or(1) / static_cast<double>(profile_of(fit.method).run));
}

void guess_settings(Fit& fit, const Problem& problem) {
  const int passes = pass_limit(fit);
  if (!fit.settings.regularization) {
    const PenaltySpace space(problem, fit.settings, fit.units, fit.run);
    fit.settings = space.settings(space.guess(space.baseline_noise()));
  }
  default_unset_penalties(fit.settings);
  fit.settings.max_iter = passes;
}

}  // namespace parlearn::detail
