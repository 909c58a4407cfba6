#include "recommenders/factorization/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "recommenders/base/tuning/tuner.hpp"
#include "recommenders/factorization/penalty_space.hpp"
#include "recommenders/factorization/start.hpp"
#include "support/option_checks.hpp"

namespace parlearn::detail {
namespace {

constexpr int kMostPasses = 200;
// With the final run and a second set-up, the whole fit stays within four plain runs.
constexpr double kSearchRuns = 2.6;
// Small data may have more: this many visits to a rating, which SGD makes in a fraction of a second.
constexpr double kCheapVisits = 4e7;
constexpr double kWholeRunVisits = 2e8;
constexpr int kFewestWholeRuns = 5;
constexpr double kFarthestWarmStep = 1.25;
constexpr int kMostTrials = 16;
constexpr int kMostGuesses = 8;
constexpr double kRealGain = 3e-4;
// Larger steps help a trial to forget the penalties that its start was trained with.
constexpr double kTrialHeat = 1.5;
// Even so, a few SGD passes overfit less than a whole run, which does best with a 7% heavier penalty than they do.
constexpr double kShortTrialAllowance = 0.1;

struct Pace {
  int run;      // passes in which a well-penalised model of noisy ratings converges
  int trial;    // passes in which it adapts to nearby penalties
  double cost;  // of a pass, against SGD's
};

Pace pace_of(Method method) {
  if (takes_steps(method)) return {20, 5, 1};
  return method == Method::kCcdPlusPlus ? Pace{8, 2, 16} : Pace{10, 3, 4};
}

// The cap on passes under early stopping, and otherwise their number.
int pass_limit(const Fit& fit) {
  return fit.settings.max_iter.value_or(stops_early(fit.settings) ? kMostPasses : pace_of(fit.method).run);
}

// A coordinate search over the factors' penalty, with trials that start warm from one trained model. The biases keep
// their guessed penalty: the error hardly depends on it, and a light one fills lists with barely rated items.
class PenaltySearch {
 public:
  PenaltySearch(Fit& fit, const Problem& problem, const Validation& validation)
      : fit_(fit),
        problem_(problem),
        pace_(pace_of(fit.method)),
        limit_(pass_limit(fit)),
        space_(problem, fit.settings, fit.units, fit.run),
        trainer_(fit, problem, &validation, "search", budget(std::min(limit_, pace_.run))),
        trunk_(cold_start(problem, fit.settings, fit.method, std::min(limit_, pace_.run), fit.run)),
        branch_(problem, fit.settings.n_factors),
        best_(space_.guess(space_.baseline_noise())) {}

  MatrixFactorizationOptions run(double growth) {
    passes_ = train_trunk();
    // A problem that converges slowly also overfits too slowly for a short trial to see it. Where the data is
    // small, each trial is then a whole run; elsewhere the search stays near the trunk's penalty.
    const double whole_runs = std::min<double>(kMostTrials, passes_for(kWholeRunVisits) / passes_);
    whole_ = passes_ > pace_.run && whole_runs >= kFewestWholeRuns;
    const int n_trials =
        whole_ ? static_cast<int>(whole_runs) : (budget(passes_) - trainer_.passes_done()) / pace_.trial;
    if (!whole_) lightest_ = best_[kStrength] - kFarthestWarmStep;
    if (!whole_) trainer_.keep(trunk_);
    if (n_trials >= 2) {
      Tuner<Point> tuner(best_, n_trials, [this](const Point& point) { return trial(point); });
      const double step = whole_ ? 1 : 0.4;
      tuner.start();
      refine(tuner, kStrength, -step);
      if (!fit_.settings.regularization_exponent) refine(tuner, kExponent, -0.25);
      refine(tuner, kStrength, -step / 2);
      best_ = tuner.best();
    }
    if (takes_steps(fit_.method) && !whole_) best_[kStrength] += kShortTrialAllowance;
    MatrixFactorizationOptions settings = space_.settings(best_, growth);
    settings.max_iter = passes_;
    return settings;
  }

 private:
  [[nodiscard]] double passes_for(double visits) const {
    return visits / (pace_.cost * static_cast<double>(problem_.n_ratings));
  }

  [[nodiscard]] int budget(int final_passes) const {
    const double most = final_passes + (static_cast<double>(kMostTrials) * pace_.trial);
    return static_cast<int>(std::min({std::max(kSearchRuns * final_passes, passes_for(kCheapVisits)), most, 1e9}));
  }

  [[nodiscard]] Objective objective(const Point& point) const {
    return objective_of(space_.settings(point), fit_.units);
  }

  // Trains at the first guess until the error stalls. That guess took all that the baseline leaves for noise, so
  // while the model shows that there is much less, it guesses again and trains on.
  // Returns the passes that the final run should make.
  int train_trunk() {
    int passes = trainer_.run_until_stalled(trunk_, objective(best_), pace_.run / 2, limit_);
    for (int round = 0; round < kMostGuesses && passes < limit_; ++round) {
      const Point next = space_.guess(trainer_.validation_error());
      if (next[kStrength] > best_[kStrength] - 0.5) break;
      best_ = next;
      revive(trunk_, problem_, fit_.settings, round, fit_.run);
      trainer_.run_cooled(trunk_, objective(best_), pace_.trial, kTrialHeat);
      // The final run has half of its passes to come down the same path.
      passes = std::max(2 * trainer_.passes_done(), kFewestPassesToEase);
    }
    // The penalty, not an early end, is what keeps this model from overfitting, so a short run gains nothing.
    return stops_early(fit_.settings) ? std::min(limit_, std::max(passes, pace_.run)) : limit_;
  }

  // Returns minus the error.
  std::optional<double> trial(const Point& point) {
    if (point[kExponent] < 0 || point[kExponent] > 1 || point[kStrength] < lightest_) return std::nullopt;
    if (whole_) {
      branch_ = cold_start(problem_, fit_.settings, fit_.method, passes_, fit_.run);
      trainer_.run_eased(branch_, space_.settings(point), passes_);
    } else {
      copy_parameters(trunk_, branch_, fit_.run);
      revive(branch_, problem_, fit_.settings, kMostGuesses, fit_.run);
      trainer_.run_cooled(branch_, objective(point), pace_.trial, kTrialHeat);
    }
    return -trainer_.validation_error();
  }

  // Walks along an axis while the error falls, then takes the lowest point of the parabola through the last three.
  static void refine(Tuner<Point>& tuner, PenaltyAxis axis, double step) {
    const auto moved = [&](double offset) {
      Point point = tuner.best();
      point[axis] += offset;
      return point;
    };
    tuner.move_to(moved(tuner.line_search(moved, step, kRealGain).offset));
  }

  Fit& fit_;
  const Problem& problem_;
  Pace pace_;
  int limit_;
  PenaltySpace space_;
  Trainer trainer_;
  Parameters trunk_;
  Parameters branch_;
  Point best_;
  double lightest_ = -std::numeric_limits<double>::infinity();
  int passes_ = 0;  // of the final run
  bool whole_ = false;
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
  fix_open_penalties(fit.settings);
  const int limit = pass_limit(fit);
  // Where stopping early matters, the final run is short, and this one must start as that will.
  Parameters parameters = cold_start(problem, fit.settings, fit.method, pace_of(fit.method).trial, fit.run);
  fit.settings.max_iter =
      Trainer(fit, problem, &validation, "search", limit)
          .run_until_stalled(parameters, objective_of(fit.settings, fit.units), pace_of(fit.method).run / 2, limit);
}

double warm_heat(const Fit& fit) {
  return std::min(1.0, fit.settings.max_iter.value_or(1) / static_cast<double>(pace_of(fit.method).run));
}

void guess_settings(Fit& fit, const Problem& problem) {
  const int passes = pass_limit(fit);
  if (!fit.settings.regularization) {
    const PenaltySpace space(problem, fit.settings, fit.units, fit.run);
    fit.settings = space.settings(space.guess(space.baseline_noise()));
  }
  fix_open_penalties(fit.settings);
  fit.settings.max_iter = passes;
}

}  // namespace parlearn::detail
