#pragma once
// The trial loop, the budget and the log of every search for a recommender's settings.
#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/pass_log.hpp"
#include "core/run.hpp"

namespace parlearn::detail {

/// Numbers the steps of one stage, which are passes or whole trials, and logs them as log_pass does.
class StageLog {
 public:
  /// `most_steps` is only shown in reports.
  StageLog(std::string stage, int most_steps, std::vector<Progress>& history, Run& run)
      : stage_(std::move(stage)), most_steps_(most_steps), history_(history), run_(run) {}

  void add(double loss, std::optional<double> validation = std::nullopt) {
    ++steps_;
    log_pass({stage_, steps_, std::max(steps_, most_steps_), 0, loss, validation}, history_, run_);
  }
  /// Counts steps that the history has already, from a checkpoint.
  void skip(int steps) { steps_ += steps; }
  [[nodiscard]] int steps() const { return steps_; }

 private:
  std::string stage_;
  int most_steps_;
  int steps_ = 0;
  std::vector<Progress>& history_;
  Run& run_;
};

/// The maximum of the parabola through a line search's last three trials.
struct LineSearchResult {
  double offset = 0;            ///< From the best point that was tried.
  bool is_improvement = false;  ///< Would the score expected there be adopted?
};

/// A coordinate search over points of any copyable type. Higher scores are better. The next trial depends only on the
/// earlier scores, so all ranks run the same trials, and a resumed fit repeats its search. A `margin` is the relative
/// gain that a trial needs to be adopted, since a smaller one may be noise.
template <class Point>
class Tuner {
 public:
  /// Trains at a point, logs its steps and returns its validation score; or nothing, at no cost, if it is out of range.
  using Trial = std::function<std::optional<double>(const Point&)>;

  /// `on_adopt`, if given, is called straight after each trial that is adopted.
  Tuner(Point first, int most_trials, Trial trial, std::function<void()> on_adopt = {})
      : best_(std::move(first)), trials_left_(most_trials), trial_(std::move(trial)), on_adopt_(std::move(on_adopt)) {}

  [[nodiscard]] const Point& best() const { return best_; }
  /// Empty before the first trial.
  [[nodiscard]] std::optional<double> best_score() const { return best_score_; }
  [[nodiscard]] int trials_left() const { return trials_left_; }
  void set_trials_left(int trials) { trials_left_ = trials; }

  /// Takes a point with no trial. It inherits the best score.
  void move_to(Point point) { best_ = std::move(point); }

  /// The best point, with one member changed.
  template <class Value>
  [[nodiscard]] Point with(Value Point::* member, Value value) const {
    Point point = best_;
    point.*member = std::move(value);
    return point;
  }

  /// Tries the best point as it is. The first trial of a search is always adopted.
  void start() { attempt(Point(best_), 0); }

  /// Tries a point, and says whether it was adopted.
  bool improves(const Point& point, double margin) {
    const std::optional<double> before = best_score_;
    attempt(point, margin);
    return best_score_ != before;
  }

  /// A line search, after start(): steps while that helps, in the other direction if the first step does not.
  /// moved(offset) is the best point moved by `offset`. The peak is at 0 if the budget or the range ended first.
  LineSearchResult line_search(const std::function<Point(double)>& moved, double step, double margin) {
    std::optional<double> behind;
    while (true) {
      const double here = best_score_.value_or(0);
      const std::optional<double> ahead = attempt(moved(step), margin);
      if (!ahead) return {};
      if (best_score_ != here) {
        behind = here;
      } else if (!behind) {
        behind = ahead;
        step = -step;
      } else {
        const double curvature = (2 * here) - *ahead - *behind;
        const double shift = curvature > 0 ? std::clamp((*ahead - *behind) / (2 * curvature), -0.5, 0.5) : 0;
        return {shift * step, beats_best(here + (curvature * shift * shift / 2), margin)};
      }
    }
  }

  /// The same along one member, such as the logarithm of a penalty.
  LineSearchResult line_search(double Point::* member, double step, double margin) {
    return line_search([&](double offset) { return with(member, best_.*member + offset); }, step, margin);
  }

 private:
  [[nodiscard]] bool beats_best(double score, double margin) const {
    return !best_score_ || score > *best_score_ + (margin * std::abs(*best_score_));
  }

  std::optional<double> attempt(const Point& point, double margin) {
    const std::optional<double> score = trials_left_ > 0 ? trial_(point) : std::nullopt;
    if (!score) return score;
    --trials_left_;
    if (beats_best(*score, margin)) {
      best_ = point;
      best_score_ = score;
      if (on_adopt_) on_adopt_();
    }
    return score;
  }

  Point best_;
  std::optional<double> best_score_;
  int trials_left_;
  Trial trial_;
  std::function<void()> on_adopt_;
};

}  // namespace parlearn::detail
