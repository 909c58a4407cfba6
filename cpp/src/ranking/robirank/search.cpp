// Steps cool over a whole run, so a run cut short says little about a finished one. Each trial is therefore a
// finished run from the same start: short ones choose the penalty, and then the length doubles while that pays.
#include "ranking/robirank/search.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/pass_log.hpp"
#include "ranking/robirank/settings.hpp"
#include "ranking/robirank/trainer.hpp"

namespace parlearn::detail {
namespace {

constexpr double kGuessedExponent = 0.6;
constexpr double kPenaltyStep = 1.35;
constexpr double kClearGain = 1.004;  // less is within the validation data's noise

struct Budget {
  int trial_passes;
  int penalty_trials;
  int doublings;
  bool is_ample;  // for other exponents, and to check the last doubling too
};

Budget budget_for(const Csr& events) {
  if (events.size() < 250'000) return {20, 8, 2, true};
  return events.size() < 4'000'000 ? Budget{15, 6, 2, false} : Budget{8, 6, 2, false};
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
        budget_(budget_for(task.events)),
        trainer_(task.events, with_fixed_values(options), task.run),
        count_(trainer_.typical_count()) {
    best_.exponent = options.regularization_exponent.value_or(kGuessedExponent);
    best_.passes = options.max_iter.value_or(kUsualRoBiRankPasses);
  }

  RoBiRankOptions settle() {
    if (task_.validation == nullptr) return settings_at(best_);
    const int fixed_passes = best_.passes;
    const int most_passes = options_.max_iter.value_or(budget_.trial_passes << budget_.doublings);
    best_.passes = std::min(budget_.trial_passes, most_passes);
    most_logged_ = (options_.regularization ? 1 : budget_.penalty_trials + 2) * best_.passes +
                   (2 * std::min(most_passes, 1 << 29));
    best_ndcg_ = trial(best_);
    if (!options_.regularization) choose_penalty();
    if (!options_.regularization && !options_.regularization_exponent && budget_.is_ample) choose_exponent();
    if (stops_early(options_)) {
      choose_passes(most_passes);
    } else {
      best_.passes = fixed_passes;
    }
    return settings_at(best_);
  }

 private:
  // The best penalty for an anchor falls with the rows' size, from data as sparse as check-ins to as dense as film
  // ratings. It rises a little with the passes, since a short run has less time to fit noise.
  [[nodiscard]] RoBiRankOptions settings_at(const Point& point) const {
    RoBiRankOptions settled = options_;
    settled.max_iter = point.passes;
    if (!options_.regularization) {
      const double shrink =
          point.penalty * 0.16 * std::pow(count_ / 20, -0.6) * std::pow(std::min(point.passes, 100) / 20.0, 0.1);
      settled.regularization = shrink * std::pow(count_, 1 - point.exponent);
      settled.regularization_exponent = point.exponent;
    }
    return with_fixed_values(settled);
  }

  double trial(const Point& point) {
    const RoBiRankOptions settled = settings_at(point);
    Factors factors = robirank_start(task_.events, settled, task_.run);
    trainer_.start(settled, {});
    double ndcg = 0;
    for (int left = point.passes; left > 0; --left) {
      ++logged_;
      Progress progress{"search", logged_, std::max(logged_, most_logged_), 0, trainer_.pass(factors), std::nullopt};
      if (left == 1) progress.validation = ndcg = task_.validation->ndcg(task_.events, factors, task_.run);
      log_pass(progress, task_.history, task_.run);
    }
    return ndcg;
  }

  bool adopt_if_better(const Point& point, double gain) {
    const double ndcg = trial(point);
    if (ndcg <= gain * best_ndcg_) return false;
    best_ = point;
    best_ndcg_ = ndcg;
    return true;
  }

  // Walks uphill, and ends at the peak of the parabola through the best trial and its two neighbours.
  void choose_penalty() {
    double step = kPenaltyStep;
    std::optional<double> behind;
    for (int trials = 1; trials < budget_.penalty_trials; ++trials) {
      const Point next{best_.penalty * step, best_.exponent, best_.passes};
      const double ahead = trial(next);
      if (ahead > best_ndcg_) {
        behind = std::exchange(best_ndcg_, ahead);
        best_ = next;
      } else if (!behind) {
        behind = ahead;
        step = 1 / step;
      } else {
        const double bend = (2 * best_ndcg_) - ahead - *behind;
        if (bend > 0) best_.penalty *= std::pow(step, (ahead - *behind) / (2 * bend));
        return;
      }
    }
  }

  void choose_exponent() {
    best_ndcg_ = trial(best_);
    for (const double exponent : {0.3, 0.9}) {
      if (adopt_if_better({best_.penalty, exponent, best_.passes}, kClearGain)) return;
    }
  }

  void choose_passes(int most_passes) {
    const auto with_passes = [&](int passes) { return Point{best_.penalty, best_.exponent, passes}; };
    const int first = best_.passes;
    while (best_.passes < most_passes) {
      const int longer = best_.passes > most_passes / 2 ? most_passes : 2 * best_.passes;
      if (longer == most_passes && best_.passes > first && !budget_.is_ample) {
        best_.passes = longer;  // the last doubling paid, and checking this one would cost as much as the fit
      } else if (!adopt_if_better(with_passes(longer), kClearGain)) {
        break;
      }
    }
    if (best_.passes > first) return;
    while (best_.passes > 1 && adopt_if_better(with_passes(best_.passes / 2), kClearGain)) {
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
