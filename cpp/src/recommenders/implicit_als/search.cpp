#include "recommenders/implicit_als/search.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "ranks/ranks.hpp"
#include "recommenders/base/tuning/tuner.hpp"
#include "recommenders/implicit_als/settings_space.hpp"
#include "recommenders/implicit_als/start.hpp"
#include "recommenders/implicit_als/trainer.hpp"

namespace parlearn::detail {
namespace {

constexpr int kMostPasses = 50;
constexpr int kPatience = 3;
constexpr int kTrialPasses = 7;       // the shared ones included
constexpr double kClearGain = 0.001;  // less is not worth a change of settings, or another pass
constexpr double kCollapse = 0.99;

// Large data gets a search of about four usual runs.
int most_trials(const ImplicitTask& task) { return task.run.ranks().sum(task.events.size()) < 2'000'000 ? 18 : 11; }

class Search {
 public:
  Search(const ImplicitAlsOptions& options, const ImplicitTask& task)
      : options_(options),
        task_(task),
        trainer_(task.events, task.recency, options, task.run),
        most_passes_(options.max_iter.value_or(kMostPasses)),
        trial_passes_(std::min(kTrialPasses, most_passes_)),
        shared_passes_((trial_passes_ - 1) / 2),
        most_trials_(options.regularization ? 0 : most_trials(task)),
        log_("search", (most_trials_ * trial_passes_) + (stops_early(options) ? std::min(most_passes_, 1 << 30) : 0),
             task.history, task.run) {}

  // Every trial goes on from the same few passes at the first guess, so that none gains by having trained longer.
  AlsObjective choose_objective(const AlsSettingsSpace& space) {
    const AlsPoint guess = space.first_guess();
    shared_ = start(space.objective(guess));
    train(shared_, 0, shared_passes_, trial_passes_);
    Factors factors;
    const auto trial = [&](const AlsPoint& point) -> std::optional<double> {
      if (!space.allows(point)) return std::nullopt;
      aim_at(space.objective(point));
      factors = {};
      factors = copy_factors(shared_, task_.run);
      return train(factors, shared_passes_, trial_passes_, trial_passes_);
    };
    Tuner<AlsPoint> tuner(guess, most_trials_, trial, [&] { best_factors_ = std::move(factors); });
    tuner.start();
    const std::optional<double> guess_ndcg = tuner.best_score();
    if (!guess_ndcg) return space.objective(guess);  // the trainer has refused it already, or will

    if (!options_.confidence && space.values_differ()) {
      for (const Choice<Confidence>& choice : kConfidences) {
        if (choice.value != guess.confidence)
          tuner.improves(tuner.with(&AlsPoint::confidence, choice.value), kClearGain);
      }
    }
    follow(tuner, &AlsPoint::penalty, std::log(1.6));
    const AlsPoint before = tuner.best();
    if (!options_.alpha) follow(tuner, &AlsPoint::weight, std::log(2.5));
    if (!options_.regularization_exponent) {
      for (const double exponent : {0.5, 0.0}) {
        if (!tuner.improves(tuner.with(&AlsPoint::exponent, exponent), kClearGain)) break;
      }
    }
    const AlsPoint& best = tuner.best();
    if (best.weight != before.weight || best.exponent != before.exponent)
      follow(tuner, &AlsPoint::penalty, std::log(1.3));
    factors = {};
    // NDCG ignores scale, so a trial that is fading to 0 can score well, though a run from the start would not.
    const bool may_fade = best.penalty > guess.penalty || best.weight < guess.weight;
    if (may_fade && cold_ndcg(space.objective(best)) < kCollapse * *guess_ndcg) return space.objective(guess);
    best_ndcg_ = tuner.best_score().value_or(-1);
    return space.objective(best);
  }

  // Trains on from the best trial, or else from the start, until the validation data stops gaining.
  int choose_passes(const AlsObjective& objective) {
    int first = 0;
    if (best_ndcg_ < 0) {
      best_factors_ = start(objective);
    } else {
      aim_at(objective);
      first = trial_passes_;
    }
    RunTally& run = begin_run(best_factors_, most_passes_);
    if (run.passes == 0) run.best_score = best_ndcg_;
    while (first + run.passes < most_passes_ && run.passes - run.best_pass < kPatience) {
      run.score = pass(best_factors_, first + run.passes++, most_passes_, true);
      if (run.score > (1 + kClearGain) * run.best_score) {
        run.best_score = run.score;
        run.best_pass = run.passes;
      }
      task_.checkpoints.offer({});
    }
    return first + run.best_pass;
  }

  Factors take_trial() { return std::move(best_factors_); }

 private:
  void aim_at(const AlsObjective& objective) {
    objective_ = objective;
    trainer_.set_objective(objective);
  }

  RunTally& begin_run(Factors& factors, int passes) {
    ImplicitAlsOptions settled = options_;
    write_objective(objective_, settled);
    settled.max_iter = passes;
    StateTables tables;
    for (const auto& [name, kept] : {std::pair("trunk.factors", &shared_), std::pair("best.factors", &best_factors_)}) {
      if (kept == &factors || kept->items.rows() == 0) continue;
      tables.push_back({name, true, all_rows(kept->users)});
      tables.push_back({name, false, all_rows(kept->items)});
    }
    RunTally& run = task_.begin_run(settled, factors, std::move(tables));
    log_.skip(run.passes);
    return run;
  }

  // Runs those of `passes` from `first` up to `end`. Returns the NDCG after the very last, and 0 short of it.
  double train(Factors& factors, int first, int end, int passes) {
    RunTally& run = begin_run(factors, passes);
    while (first + run.passes < end) {
      const int done = first + run.passes++;
      run.score = pass(factors, done, passes, done + 1 == passes);
      task_.checkpoints.offer({});
    }
    return run.score;
  }

  Factors start(const AlsObjective& objective) {
    aim_at(objective);
    Factors factors = random_start(task_.events, options_, task_.run);
    trainer_.start(factors, {});
    return factors;
  }

  double cold_ndcg(const AlsObjective& objective) {
    const int passes = stops_early(options_) ? trial_passes_ : std::min(most_passes_, 2 * kUsualAlsPasses);
    shared_ = start(objective);
    return train(shared_, 0, passes, passes);
  }

  // Returns the validation NDCG, or 0 if it is not measured.
  double pass(Factors& factors, int done, int passes, bool measured) {
    const double loss = trainer_.pass(factors, done, passes);
    const std::optional<double> ndcg = measured ? std::optional(task_.ndcg(factors)) : std::nullopt;
    log_.add(loss, ndcg);
    return ndcg.value_or(0);
  }

  static void follow(Tuner<AlsPoint>& tuner, double AlsPoint::* coordinate, double step) {
    const LineSearchResult peak = tuner.line_search(coordinate, step, kClearGain);
    if (peak.is_improvement) tuner.improves(tuner.with(coordinate, tuner.best().*coordinate + peak.offset), kClearGain);
  }

  const ImplicitAlsOptions& options_;
  const ImplicitTask& task_;
  AlsTrainer trainer_;
  int most_passes_;
  int trial_passes_;
  int shared_passes_;
  int most_trials_;
  StageLog log_;
  AlsObjective objective_{};
  Factors shared_;
  double best_ndcg_ = -1;  // of best_factors_; below 0 if no trial is to be trained on
  Factors best_factors_;
};

}  // namespace

Factors settle_options(ImplicitAlsOptions& options, const ImplicitTask& task) {
  std::optional<Search> search;
  if (task.validation != nullptr) search.emplace(options, task);
  AlsObjective objective = objective_of(options);
  if (!options.regularization) {
    const AlsSettingsSpace space(options, task.events, task.recency, task.run);
    objective = search ? search->choose_objective(space) : space.objective(space.first_guess());
  }
  ImplicitAlsOptions settled = options;
  write_objective(objective, settled);
  settled.max_iter =
      search && stops_early(options) ? search->choose_passes(objective) : options.max_iter.value_or(kUsualAlsPasses);
  settled.early_stopping = false;
  options = std::move(settled);
  return search ? search->take_trial() : Factors();
}

}  // namespace parlearn::detail
