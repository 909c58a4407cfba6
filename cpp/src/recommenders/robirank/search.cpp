// The learning rate decays over a whole run, so a truncated run says little about a complete one. Each trial is
// therefore a complete run from the same start. Short trials choose the penalty, and then the number of passes doubles
// while NDCG improves.
#include "recommenders/robirank/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "ranks/ranks.hpp"
#include "recommenders/base/tuning/tuner.hpp"
#include "recommenders/robirank/settings.hpp"
#include "recommenders/robirank/trainer.hpp"

namespace parlearn::detail {
namespace {

constexpr double kInitialExponent = 0.65;
constexpr double kPenaltyStep = 1.35;
constexpr double kMinImprovement = 0.004;  // less is within the validation data's noise
// A short trial favours equal weights, by up to 2% on Last.fm, whose counts help a whole run. On Online Retail,
// whose counts mislead, they gain 12% or more.
constexpr double kMinBinaryImprovement = 0.05;

constexpr int kMaxPenaltyTrials = 7;
// Trials are only compared with each other, so they can do with fewer negative samples than the final run.
constexpr std::int64_t kTrialDraws = 144;
// Their noise regularises, so a final run with more draws and more passes needs a heavier penalty than they choose. Its
// logarithm rises by this times the logarithms of both ratios. Fitted on Gowalla, Yelp, Last.fm, CiteULike and Beauty.
constexpr double kFinalPenaltyGrowth = 0.1;

struct Budget {
  int trial_passes;
  int max_passes;
  bool tries_exponents;
};

// Trials are cheap on small data, and large data needs fewer passes.
Budget budget_for(std::int64_t n_events) {
  if (n_events < 250'000) return {20, 40, true};
  return n_events < 4'000'000 ? Budget{15, 60, false} : Budget{8, 32, false};
}

struct Point {
  double penalty = 0;  // the logarithm of its ratio to the first guess
  double exponent = kInitialExponent;
  int passes = 1;
  bool is_binary = false;
};

class Search {
 public:
  Search(const RoBiRankOptions& options, const ImplicitTask& task)
      : options_(options),
        task_(task),
        budget_(budget_for(task.run.ranks().sum(task.events.size()))),
        trainer_(task.events, with_default_values(options), task.run, task.recency),
        count_(trainer_.typical_count()),
        max_passes_(options.max_iter.value_or(budget_.max_passes)),
        // A penalty that the caller chose may be so light that only a very short run does well.
        trial_passes_(options.regularization ? 1 : std::min(budget_.trial_passes, max_passes_)),
        log_("search",
             ((options.regularization ? 1 : kMaxPenaltyTrials + 3) * trial_passes_) +
                 (2 * std::min(max_passes_, 1 << 29)),
             task.history, task.run),
        tuner_({0, options.regularization_exponent.value_or(kInitialExponent), trial_passes_}, kMaxPenaltyTrials,
               [this](const Point& point) { return trial(point); }) {
    // A resumed search compares new scores with its old ones, and the first version's trials drew in full.
    if (task.checkpoints.start().search_version > 1) draws_ratio_ = trainer_.limit_draws(kTrialDraws);
  }

  RoBiRankOptions resolve_settings() {
    const int fixed_passes = options_.max_iter.value_or(kDefaultRoBiRankPasses);
    if (task_.validation != nullptr) {
      tuner_.start();
      // Quantities may reflect the item rather than preference (candles sell by the dozen, lamps singly), so try binary
      // weights.
      if (!options_.regularization && !options_.confidence && task_.values_are_amounts) {
        tuner_.set_trials_left(tuner_.trials_left() + 1);
        tuner_.improves(tuner_.with(&Point::is_binary, true), kMinBinaryImprovement);
      }
      const LineSearchResult peak =
          options_.regularization ? LineSearchResult{} : tuner_.line_search(&Point::penalty, std::log(kPenaltyStep), 0);
      tuner_.set_trials_left(std::numeric_limits<int>::max());  // the rest ends by itself
      if (!options_.regularization && !options_.regularization_exponent && budget_.tries_exponents) choose_exponent();
      tuner_.move_to(tuner_.with(&Point::penalty, tuner_.best().penalty + peak.offset));
      return final_settings(stops_early(options_) ? choose_passes() : tuner_.with(&Point::passes, fixed_passes));
    }
    return settings_at(tuner_.with(&Point::passes, fixed_passes));
  }

  // Of all trials, only the last is sure to have its factors in a resumed fit.
  Factors take_last_trial() { return std::move(last_trial_); }

 private:
  // Empirical power laws in the typical row's count and the number of passes, for data from sparse check-ins to dense
  // film ratings. The best penalty per target falls with the count, and the best learning rate grows with it. A longer
  // run has more time to fit noise, and needs a smaller rate.
  [[nodiscard]] RoBiRankOptions settings_at(const Point& point) const {
    RoBiRankOptions resolved = options_;
    resolved.max_iter = point.passes;
    if (point.is_binary) resolved.confidence = "binary";
    if (!options_.regularization) {
      const double size = std::max(count_, 10.0) / 20;  // below this, the penalty would soon force every factor to 0
      const double length = std::clamp(point.passes, 5, 100) / 20.0;
      const double weight_decay = std::exp(point.penalty) * 0.16 * std::pow(size, -0.6) * std::pow(length, 0.1);
      resolved.regularization = weight_decay * std::pow(count_, 1 - point.exponent);
      resolved.regularization_exponent = point.exponent;
      resolved.learning_rate = options_.learning_rate.value_or(0.4 * std::pow(size, 0.15) * std::pow(length, -0.25));
    }
    return with_default_values(resolved);
  }

  [[nodiscard]] RoBiRankOptions final_settings(Point point) const {
    const double passes_ratio = std::clamp(static_cast<double>(point.passes) / trial_passes_, 1.0, 4.0);
    point.penalty += kFinalPenaltyGrowth * std::log(draws_ratio_) * std::log(passes_ratio);
    return settings_at(point);
  }

  double trial(const Point& point) {
    const RoBiRankOptions resolved = settings_at(point);
    Factors& factors = last_trial_ = {};
    factors = robirank_start(task_.events, resolved, task_.run);
    trainer_.start(resolved, {}, factors);
    RunProgress& run = task_.begin_run(resolved, factors, trainer_.tables());
    trainer_.skip(run.passes);
    log_.skip(run.passes);
    while (run.passes < point.passes) {
      const double loss = trainer_.pass();
      std::optional<double> ndcg;
      if (++run.passes == point.passes) {
        trainer_.share_items();
        ndcg = run.score = task_.ndcg(factors);
      }
      log_.add(loss, ndcg);
      task_.checkpoints.save_if_due([&] { trainer_.share_items(); });
    }
    return run.score;
  }

  void choose_exponent() {
    for (const double exponent : {0.35, 0.95}) {
      if (tuner_.improves(tuner_.with(&Point::exponent, exponent), kMinImprovement)) return;
    }
  }

  Point choose_passes() {
    Point point = tuner_.best();
    for (int doublings = 0, misses = 0; point.passes < max_passes_ && misses < 2; ++doublings) {
      point.passes = point.passes > max_passes_ / 2 ? max_passes_ : 2 * point.passes;
      // Checking the last doubling would cost as much as the fit, so it follows the one before.
      if (point.passes == max_passes_ && doublings > 0) return misses == 0 ? point : tuner_.best();
      misses = tuner_.improves(point, kMinImprovement) ? 0 : misses + 1;
    }
    return tuner_.best();
  }

  const RoBiRankOptions& options_;
  const ImplicitTask& task_;
  Budget budget_;
  RoBiRankTrainer trainer_;
  double count_;
  int max_passes_;
  int trial_passes_;
  double draws_ratio_ = 1;  // the final run's over a trial's
  StageLog log_;
  Tuner<Point> tuner_;
  Factors last_trial_;
};

}  // namespace

Factors resolve_options(RoBiRankOptions& options, const ImplicitTask& task) {
  if (options.regularization && task.validation == nullptr) {
    options = with_default_values(options);
    return {};
  }
  Search search(options, task);
  options = search.resolve_settings();
  return search.take_last_trial();
}

}  // namespace parlearn::detail
