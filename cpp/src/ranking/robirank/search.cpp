// Steps cool over a whole run, so a run cut short says little about a finished one. Each trial is therefore a
// finished run from the same start: short ones choose the penalty, and then the length doubles while that pays.
#include "ranking/robirank/search.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/pass_log.hpp"
#include "core/ranks.hpp"
#include "ranking/climb.hpp"
#include "ranking/robirank/settings.hpp"
#include "ranking/robirank/trainer.hpp"

namespace parlearn::detail {
namespace {

constexpr double kGuessedExponent = 0.65;
constexpr double kPenaltyStep = 1.35;
constexpr double kClearGain = 1.004;  // less is within the validation data's noise

constexpr int kMostPenaltyTrials = 7;

struct Budget {
  int trial_passes;
  int most_passes;
  bool tries_exponents;
};

// Trials are cheap on small data, and large data needs fewer passes.
Budget budget_for(std::int64_t n_events) {
  if (n_events < 250'000) return {20, 40, true};
  return n_events < 4'000'000 ? Budget{15, 60, false} : Budget{8, 32, false};
}

struct Point {
  double penalty = 1;  // as a multiple of the first guess
  double exponent = kGuessedExponent;
  int passes = 1;
};

class Search {
 public:
  Search(const RoBiRankOptions& options, const ImplicitTask& task)
      : options_(options),
        task_(task),
        budget_(budget_for(task.run.ranks().sum(task.events.size()))),
        trainer_(task.events, with_fixed_values(options), task.run),
        count_(trainer_.typical_count()) {
    best_.exponent = options.regularization_exponent.value_or(kGuessedExponent);
    best_.passes = options.max_iter.value_or(kUsualRoBiRankPasses);
  }

  RoBiRankOptions settle() {
    if (task_.validation == nullptr) return settings_at(best_);
    const int fixed_passes = best_.passes;
    const int most_passes = options_.max_iter.value_or(budget_.most_passes);
    // A penalty that the caller chose may be so light that only a very short run does well.
    best_.passes = options_.regularization ? 1 : std::min(budget_.trial_passes, most_passes);
    most_logged_ =
        ((options_.regularization ? 1 : kMostPenaltyTrials + 2) * best_.passes) + (2 * std::min(most_passes, 1 << 29));
    best_ndcg_ = trial(best_);
    if (!options_.regularization) {
      const double to_peak = choose_penalty();
      if (!options_.regularization_exponent && budget_.tries_exponents) choose_exponent();
      best_.penalty *= to_peak;
    }
    if (stops_early(options_)) {
      choose_passes(most_passes);
    } else {
      best_.passes = fixed_passes;
    }
    return settings_at(best_);
  }

 private:
  // The best penalty for an anchor falls with the rows' size, from data as sparse as check-ins to as dense as film
  // ratings, and the best step grows with it. A longer run has more time to fit noise, and needs a shorter step.
  [[nodiscard]] RoBiRankOptions settings_at(const Point& point) const {
    RoBiRankOptions settled = options_;
    settled.max_iter = point.passes;
    if (!options_.regularization) {
      const double size = std::max(count_, 10.0) / 20;  // below this, the penalty would soon force every factor to 0
      const double length = std::clamp(point.passes, 5, 100) / 20.0;
      const double shrink = point.penalty * 0.16 * std::pow(size, -0.6) * std::pow(length, 0.1);
      settled.regularization = shrink * std::pow(count_, 1 - point.exponent);
      settled.regularization_exponent = point.exponent;
      settled.learning_rate = options_.learning_rate.value_or(0.4 * std::pow(size, 0.15) * std::pow(length, -0.25));
    }
    return with_fixed_values(settled);
  }

  double trial(const Point& point) {
    const RoBiRankOptions settled = settings_at(point);
    Factors factors = robirank_start(task_.events, settled, task_.run);
    trainer_.start(settled, {}, factors);
    RunTally& run = task_.begin_run(settled, factors, trainer_.tables());
    trainer_.skip(run.passes);
    logged_ += run.passes;
    while (run.passes < point.passes) {
      ++logged_;
      Progress progress{"search", logged_, std::max(logged_, most_logged_), 0, trainer_.pass(), std::nullopt};
      if (++run.passes == point.passes) {
        trainer_.share_items();
        progress.validation = run.score = task_.validation->ndcg(task_.events, factors, task_.run);
      }
      log_pass(progress, task_.history, task_.run);
      task_.checkpoints.offer([&] { trainer_.share_items(); });
    }
    return run.score;
  }

  // Returns the point's NDCG, and makes it the best if that is over `gain` times the best so far.
  double try_point(const Point& point, double gain) {
    const double ndcg = trial(point);
    if (ndcg > gain * best_ndcg_) {
      best_ = point;
      best_ndcg_ = ndcg;
    }
    return ndcg;
  }

  bool adopt_if_better(const Point& point) {
    const double before = best_ndcg_;
    try_point(point, kClearGain);
    return best_ndcg_ > before;
  }

  // Returns the factor from the best trial's penalty to the estimated peak.
  double choose_penalty() {
    int trials = 1;
    const auto attempt = [&](double offset) -> std::optional<double> {
      if (trials++ == kMostPenaltyTrials) return std::nullopt;
      return try_point({best_.penalty * std::exp(offset), best_.exponent, best_.passes}, 1);
    };
    return std::exp(climb(std::log(kPenaltyStep), best_ndcg_, attempt).offset);
  }

  void choose_exponent() {
    for (const double exponent : {0.35, 0.95}) {
      if (adopt_if_better({best_.penalty, exponent, best_.passes})) return;
    }
  }

  void choose_passes(int most_passes) {
    Point point = best_;
    for (int doublings = 0, misses = 0; point.passes < most_passes && misses < 2; ++doublings) {
      point.passes = point.passes > most_passes / 2 ? most_passes : 2 * point.passes;
      if (point.passes == most_passes && doublings > 0) {
        // Checking the last doubling would cost as much as the fit, so it follows the one before.
        if (misses == 0) best_ = point;
      } else {
        misses = adopt_if_better(point) ? 0 : misses + 1;
      }
    }
  }

  const RoBiRankOptions& options_;
  const ImplicitTask& task_;
  Budget budget_;
  RoBiRankTrainer trainer_;
  double count_;
  Point best_;
  double best_ndcg_ = 0;
  int logged_ = 0;
  int most_logged_ = 0;
};

}  // namespace

RoBiRankOptions settle_options(const RoBiRankOptions& options, const ImplicitTask& task) {
  if (options.regularization && task.validation == nullptr) return with_fixed_values(options);
  return Search(options, task).settle();
}

}  // namespace parlearn::detail
