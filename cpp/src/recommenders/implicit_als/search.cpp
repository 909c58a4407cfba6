// Chooses the confidence, penalty, alpha and number of passes by coordinate search on validation NDCG. The trial counts
// and step sizes are heuristics that bound the search's cost; no data set is recorded for them.
#include "recommenders/implicit_als/search.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "ranks/ranks.hpp"
#include "recommenders/base/tuning/tuner.hpp"
#include "recommenders/implicit_als/initialization.hpp"
#include "recommenders/implicit_als/search_space.hpp"
#include "recommenders/implicit_als/trainer.hpp"

namespace parlearn::detail {
namespace {

constexpr int kMaxPasses = 50;
constexpr int kPatience = 3;
constexpr int kTrialPasses = 7;            // including the base model's, which all trials share
constexpr double kMinImprovement = 0.001;  // less is not worth a change of settings, or another pass
// The chosen settings are rejected if, from a cold start, they reach less than this fraction of the first guess's NDCG.
constexpr double kCollapseRatio = 0.99;

// On large data, 11 trials of 4 further passes keep the whole search near the cost of four fits of kDefaultAlsPasses.
int max_trials(const ImplicitTask& task) { return task.run.ranks().sum(task.events.size()) < 2'000'000 ? 18 : 11; }

class Search {
 public:
  Search(const ImplicitAlsOptions& options, const ImplicitTask& task)
      : options_(options),
        task_(task),
        trainer_(task.events, task.recency, options, task.run),
        max_passes_(options.max_iter.value_or(kMaxPasses)),
        trial_passes_(std::min(kTrialPasses, max_passes_)),
        base_passes_((trial_passes_ - 1) / 2),
        max_trials_(options.regularization ? 0 : max_trials(task)),
        log_("search", (max_trials_ * trial_passes_) + (stops_early(options) ? std::min(max_passes_, 1 << 30) : 0),
             task.history, task.run) {}

  // Every trial goes on from the same few passes at the first guess, so that none gains by having trained longer.
  AlsObjective choose_objective(const AlsSearchSpace& space) {
    const AlsPoint guess = space.first_guess();
    base_model_ = start(space.objective(guess));
    train(base_model_, 0, base_passes_, trial_passes_);
    Factors factors;
    const auto trial = [&](const AlsPoint& point) -> std::optional<double> {
      if (!space.allows(point)) return std::nullopt;
      set_objective(space.objective(point));
      factors = {};
      factors = copy_factors(base_model_, task_.run);
      return train(factors, base_passes_, trial_passes_, trial_passes_);
    };
    Tuner<AlsPoint> tuner(guess, max_trials_, trial, [&] { best_factors_ = std::move(factors); });
    tuner.start();
    const std::optional<double> guess_ndcg = tuner.best_score();
    if (!guess_ndcg) return space.objective(guess);  // the trainer has refused it already, or will

    if (!options_.confidence && space.values_differ()) {
      for (const Choice<Confidence>& choice : kConfidences) {
        if (choice.value != guess.confidence)
          tuner.improves(tuner.with(&AlsPoint::confidence, choice.value), kMinImprovement);
      }
    }
    line_search(tuner, &AlsPoint::log_penalty, std::log(1.6));
    const AlsPoint before = tuner.best();
    if (!options_.alpha) line_search(tuner, &AlsPoint::log_alpha, std::log(2.5));
    if (!options_.regularization_exponent) {
      for (const double exponent : {0.5, 0.0}) {
        if (!tuner.improves(tuner.with(&AlsPoint::exponent, exponent), kMinImprovement)) break;
      }
    }
    const AlsPoint& best = tuner.best();
    if (best.log_alpha != before.log_alpha || best.exponent != before.exponent)
      line_search(tuner, &AlsPoint::log_penalty, std::log(1.3));
    factors = {};
    // NDCG ignores scale, so a trial whose factors are collapsing to 0 can score well, though a run from a cold start
    // would not.
    const bool may_collapse = best.log_penalty > guess.log_penalty || best.log_alpha < guess.log_alpha;
    if (may_collapse && cold_ndcg(space.objective(best)) < kCollapseRatio * *guess_ndcg) return space.objective(guess);
    best_ndcg_ = tuner.best_score().value_or(-1);
    return space.objective(best);
  }

  // Trains on from the best trial, or else from the start, until the validation data stops gaining.
  int choose_passes(const AlsObjective& objective) {
    int first = 0;
    if (best_ndcg_ < 0) {
      best_factors_ = start(objective);
    } else {
      set_objective(objective);
      first = trial_passes_;
    }
    RunProgress& run = begin_run(best_factors_, max_passes_);
    if (run.passes == 0) run.best_score = best_ndcg_;
    while (first + run.passes < max_passes_ && run.passes - run.best_pass < kPatience) {
      run.score = pass(best_factors_, first + run.passes++, max_passes_, true);
      // A searched penalty is judged after trial_passes_. Before that, a high score is luck, which a refit loses.
      const bool is_too_early = max_trials_ > 0 && first + run.passes <= trial_passes_;
      if (is_too_early || run.score > (1 + kMinImprovement) * run.best_score) {
        run.best_score = run.score;
        run.best_pass = run.passes;
      }
      task_.checkpoints.save_if_due({});
    }
    return first + run.best_pass;
  }

  Factors take_best_factors() { return std::move(best_factors_); }

 private:
  void set_objective(const AlsObjective& objective) {
    objective_ = objective;
    trainer_.set_objective(objective);
  }

  RunProgress& begin_run(Factors& factors, int passes) {
    ImplicitAlsOptions resolved = options_;
    write_objective(objective_, resolved);
    resolved.max_iter = passes;
    // The checkpoint also holds the models that are not being trained. "trunk" is the base model's name in the file.
    StateTables tables;
    for (const auto& [name, kept] :
         {std::pair("trunk.factors", &base_model_), std::pair("best.factors", &best_factors_)}) {
      if (kept == &factors || kept->items.rows() == 0) continue;
      tables.push_back({name, true, all_rows(kept->users)});
      tables.push_back({name, false, all_rows(kept->items)});
    }
    RunProgress& run = task_.begin_run(resolved, factors, std::move(tables));
    log_.skip(run.passes);
    trainer_.forget_factors();
    return run;
  }

  // Runs passes [first, end) of a run of `passes`. Returns the validation NDCG if that completes the run, and otherwise
  // 0.
  double train(Factors& factors, int first, int end, int passes) {
    RunProgress& run = begin_run(factors, passes);
    while (first + run.passes < end) {
      const int done = first + run.passes++;
      run.score = pass(factors, done, passes, done + 1 == passes);
      task_.checkpoints.save_if_due({});
    }
    return run.score;
  }

  Factors start(const AlsObjective& objective) {
    set_objective(objective);
    Factors factors = random_start(task_.events, options_, task_.run);
    trainer_.start(factors, {});
    return factors;
  }

  double cold_ndcg(const AlsObjective& objective) {
    const int passes = stops_early(options_) ? trial_passes_ : std::min(max_passes_, 2 * kDefaultAlsPasses);
    base_model_ = start(objective);
    return train(base_model_, 0, passes, passes);
  }

  // Returns the validation NDCG, or 0 if it is not measured.
  double pass(Factors& factors, int done, int passes, bool measured) {
    const double loss = trainer_.pass(factors, done, passes);
    const std::optional<double> ndcg = measured ? std::optional(task_.ndcg(factors)) : std::nullopt;
    log_.add(loss, ndcg);
    return ndcg.value_or(0);
  }

  static void line_search(Tuner<AlsPoint>& tuner, double AlsPoint::* coordinate, double step) {
    const LineSearchResult peak = tuner.line_search(coordinate, step, kMinImprovement);
    if (peak.is_improvement)
      tuner.improves(tuner.with(coordinate, tuner.best().*coordinate + peak.offset), kMinImprovement);
  }

  const ImplicitAlsOptions& options_;
  const ImplicitTask& task_;
  AlsTrainer trainer_;
  int max_passes_;
  int trial_passes_;
  int base_passes_;
  int max_trials_;
  StageLog log_;
  AlsObjective objective_{};
  Factors base_model_;
  double best_ndcg_ = -1;  // of best_factors_; below 0 if no trial is to be trained on
  Factors best_factors_;
};

}  // namespace

Factors resolve_options(ImplicitAlsOptions& options, const ImplicitTask& task) {
  std::optional<Search> search;
  if (task.validation != nullptr) search.emplace(options, task);
  AlsObjective objective = objective_of(options);
  if (!options.regularization) {
    const AlsSearchSpace space(options, task.events, task.recency, task.run);
    objective = search ? search->choose_objective(space) : space.objective(space.first_guess());
  }
  ImplicitAlsOptions resolved = options;
  write_objective(objective, resolved);
  resolved.max_iter =
      search && stops_early(options) ? search->choose_passes(objective) : options.max_iter.value_or(kDefaultAlsPasses);
  resolved.early_stopping = false;
  options = std::move(resolved);
  return search ? search->take_best_factors() : Factors();
}

}  // namespace parlearn::detail
