#include "ranking/als/search.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/pass_log.hpp"
#include "core/ranks.hpp"
#include "ranking/als/settings_space.hpp"
#include "ranking/als/start.hpp"
#include "ranking/als/trainer.hpp"
#include "ranking/climb.hpp"

namespace parlearn::detail {
namespace {

constexpr int kMostPasses = 50;
constexpr int kPatience = 3;
constexpr int kTrialPasses = 7;       // the shared ones included
constexpr double kClearGain = 1.001;  // less is not worth a change of settings, or another pass
constexpr double kCollapse = 0.99;

// Large data gets a search of about four usual runs.
int most_trials(const ImplicitTask& task) { return task.run.ranks().sum(task.events.size()) < 2'000'000 ? 18 : 11; }

class Search {
 public:
  Search(const ImplicitAlsOptions& options, const ImplicitTask& task)
      : options_(options),
        task_(task),
        trainer_(task.events, options, task.run),
        most_passes_(options.max_iter.value_or(kMostPasses)),
        trial_passes_(std::min(kTrialPasses, most_passes_)),
        shared_passes_((trial_passes_ - 1) / 2),
        trials_left_(options.regularization ? 0 : most_trials(task)),
        most_logged_((trials_left_ * trial_passes_) + (stops_early(options) ? std::min(most_passes_, 1 << 30) : 0)) {}

  // Every trial goes on from the same few passes at the first guess, so that none gains by having trained longer.
  AlsObjective choose_objective(const AlsSettingsSpace& space) {
    best_ = space.first_guess();
    shared_ = start(space.objective(best_));
    train(shared_, 0, shared_passes_, trial_passes_);
    attempt(space, best_);
    const double guess_ndcg = best_ndcg_;

    if (!options_.confidence && space.values_differ()) {
      const AlsPoint guess = best_;
      for (const Choice<Confidence>& choice : kConfidences) {
        if (choice.value != guess.confidence) attempt(space, with(&AlsPoint::confidence, choice.value));
      }
    }
    follow(space, &AlsPoint::penalty, std::log(1.6));
    const AlsPoint before = best_;
    if (!options_.alpha) follow(space, &AlsPoint::weight, std::log(2.5));
    if (!options_.regularization_exponent) {
      for (const double exponent : {0.5, 0.0}) {
        attempt(space, with(&AlsPoint::exponent, exponent));
        if (best_.exponent != exponent) break;
      }
    }
    if (best_.weight != before.weight || best_.exponent != before.exponent) {
      follow(space, &AlsPoint::penalty, std::log(1.3));
    }
    // NDCG ignores scale, so a trial that is fading to 0 can score well, though a run from the start would not.
    const bool may_fade = best_.penalty > space.first_guess().penalty || best_.weight < space.first_guess().weight;
    if (may_fade && cold_ndcg(space.objective(best_)) < kCollapse * guess_ndcg) {
      best_ = space.first_guess();
      best_ndcg_ = -1;
    }
    return space.objective(best_);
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
      if (run.score > kClearGain * run.best_score) {
        run.best_score = run.score;
        run.best_pass = run.passes;
      }
      task_.checkpoints.offer({});
    }
    return first + run.best_pass;
  }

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
    logged_ += run.passes;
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
    ++logged_;
    Progress progress{"search",    logged_, std::max(logged_, most_logged_), 0, trainer_.pass(factors, done, passes),
                      std::nullopt};
    if (measured) progress.validation = task_.validation->ndcg(task_.events, factors, task_.run);
    log_pass(progress, task_.history, task_.run);
    return progress.validation.value_or(0);
  }

  template <class Value>
  [[nodiscard]] AlsPoint with(Value AlsPoint::* coordinate, Value value) const {
    AlsPoint point = best_;
    point.*coordinate = value;
    return point;
  }

  // Returns the point's NDCG if it can be tried, and makes it the best if it is clearly better.
  std::optional<double> attempt(const AlsSettingsSpace& space, const AlsPoint& point) {
    if (trials_left_ == 0 || !space.allows(point)) return std::nullopt;
    --trials_left_;
    aim_at(space.objective(point));
    Factors factors = copy_factors(shared_, task_.run);
    const double ndcg = train(factors, shared_passes_, trial_passes_, trial_passes_);
    if (ndcg > kClearGain * best_ndcg_) {
      best_ = point;
      best_ndcg_ = ndcg;
      best_factors_ = std::move(factors);
    }
    return ndcg;
  }

  void follow(const AlsSettingsSpace& space, double AlsPoint::* coordinate, double step) {
    const auto attempt_move = [&](double offset) {
      return attempt(space, with(coordinate, best_.*coordinate + offset));
    };
    const Peak peak = climb(step, best_ndcg_, attempt_move);
    if (peak.hoped > kClearGain * best_ndcg_) attempt_move(peak.offset);
  }

  const ImplicitAlsOptions& options_;
  const ImplicitTask& task_;
  AlsTrainer trainer_;
  int most_passes_;
  int trial_passes_;
  int shared_passes_;
  int trials_left_;
  int most_logged_;
  int logged_ = 0;
  AlsObjective objective_{};
  Factors shared_;
  AlsPoint best_;
  double best_ndcg_ = -1;
  Factors best_factors_;
};

}  // namespace

ImplicitAlsOptions settle_options(const ImplicitAlsOptions& options, const ImplicitTask& task) {
  std::optional<Search> search;
  if (task.validation != nullptr) search.emplace(options, task);
  AlsObjective objective = objective_of(options);
  if (!options.regularization) {
    const AlsSettingsSpace space(options, task.events, task.run);
    objective = search ? search->choose_objective(space) : space.objective(space.first_guess());
  }
  ImplicitAlsOptions settled = options;
  write_objective(objective, settled);
  settled.max_iter =
      search && stops_early(options) ? search->choose_passes(objective) : options.max_iter.value_or(kUsualAlsPasses);
  settled.early_stopping = false;
  return settled;
}

}  // namespace parlearn::detail
