#include "linalg/lbfgs.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <deque>
#include <limits>
#include <utility>

namespace parlearn::detail {
namespace {

using Vector = std::vector<double>;

constexpr std::size_t kHistorySize = 12;  // not tuned; Nocedal and Wright suggest 3 to 20
constexpr std::int64_t kGrain = 1 << 15;
constexpr int kMaxTrials = 40;
constexpr double kSufficientDecrease = 1e-4;  // Wolfe's two constants
constexpr double kCurvatureCondition = 0.9;
constexpr double kValueNoise = 1e-7;  // relative; functions may round their terms to float

struct Correction {
  Vector step;
  Vector change;  // of the gradient
  double step_dot_change = 0;
  double projection = 0;
};

class Minimizer {
 public:
  Minimizer(const SmoothFunction& function, Vector& point, Span<const double> curvature, Run& run)
      : function_(function),
        curvature_(curvature),
        run_(run),
        point_(point),
        gradient_(point.size()),
        direction_(point.size()),
        trial_(point.size()),
        trial_gradient_(point.size()),
        value_(function(point, gradient_)) {}

  [[nodiscard]] double value() const { return value_; }
  double gradient_norm() { return std::sqrt(scaled_square(gradient_)); }

  // False if not even the plain gradient leads down.
  bool step() {
    while (true) {
      find_direction();
      if (search_line()) break;
      if (corrections_.empty()) return false;
      corrections_.clear();
    }
    remember_step();
    point_.swap(trial_);
    gradient_.swap(trial_gradient_);
    return true;
  }

 private:
  template <class Term>
  double sum(const Term& term) {
    const auto size = static_cast<std::int64_t>(point_.size());
    return run_.sum((size + kGrain - 1) / kGrain, [&](std::int64_t range, int /*thread*/) {
      const std::int64_t end = std::min(size, (range + 1) * kGrain);
      double total = 0;
      for (std::int64_t at = range * kGrain; at < end; ++at) total += term(at);
      return total;
    });
  }

  template <class Entry>
  void assign(Vector& vector, const Entry& entry) {
    vector.resize(point_.size());
    run_.for_ranges(static_cast<std::int64_t>(vector.size()), kGrain,
                    [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                      for (std::int64_t at = begin; at < end; ++at) vector[at] = entry(at);
                    });
  }

  double dot(const Vector& left, const Vector& right) {
    return sum([&](std::int64_t at) { return left[at] * right[at]; });
  }

  double scaled_square(const Vector& vector) {
    return sum([&](std::int64_t at) { return vector[at] * vector[at] / curvature_[at]; });
  }

  void add_scaled(Vector& to, const Vector& from, double factor, const Vector& added) {
    assign(to, [&](std::int64_t at) { return from[at] + (factor * added[at]); });
  }

  // The two-loop recursion.
  void find_direction() {
    assign(direction_, [&](std::int64_t at) { return -gradient_[at]; });
    for (auto past = corrections_.rbegin(); past != corrections_.rend(); ++past) {
      past->projection = dot(past->step, direction_) / past->step_dot_change;
      add_scaled(direction_, direction_, -past->projection, past->change);
    }
    const double scale =
        corrections_.empty() ? 1 : corrections_.back().step_dot_change / scaled_square(corrections_.back().change);
    assign(direction_, [&](std::int64_t at) { return scale * direction_[at] / curvature_[at]; });
    for (const Correction& past : corrections_) {
      const double excess = dot(past.change, direction_) / past.step_dot_change;
      add_scaled(direction_, direction_, past.projection - excess, past.step);
    }
  }

  // Finds a trial point that meets the weak Wolfe conditions. Where the decrease is lost in the value's rounding, the
  // slope vouches for it, as it would on a parabola (Hager and Zhang, 2005).
  bool search_line() {
    const double first_slope = dot(gradient_, direction_);
    if (!(first_slope < 0)) return false;
    double too_short = 0;
    double too_long = std::numeric_limits<double>::infinity();
    double length = 1;
    for (int trial = 0; trial < kMaxTrials; ++trial) {
      add_scaled(trial_, point_, length, direction_);
      const double value = function_(trial_, trial_gradient_);
      const double slope = dot(trial_gradient_, direction_);
      const bool descends =
          value <= value_ + (kSufficientDecrease * length * first_slope) ||
          (value <= value_ + (kValueNoise * std::abs(value_)) && slope <= -kCurvatureCondition * first_slope);
      if (descends && slope >= kCurvatureCondition * first_slope) {
        value_ = value;
        return true;
      }
      (descends ? too_short : too_long) = length;
      if (std::isinf(too_long)) {
        length *= 4;
      } else if (too_short > 0) {
        length = (too_short + too_long) / 2;
      } else {
        const double to_parabola_bottom = first_slope / (2 * (first_slope - ((value - value_) / length)));
        length *= to_parabola_bottom > 0.1 ? std::min(to_parabola_bottom, 0.5) : 0.1;
      }
    }
    return false;
  }

  void remember_step() {
    Correction latest;
    if (corrections_.size() == kHistorySize) {
      latest = std::move(corrections_.front());
      corrections_.pop_front();
    }
    add_scaled(latest.step, trial_, -1, point_);
    add_scaled(latest.change, trial_gradient_, -1, gradient_);
    latest.step_dot_change = dot(latest.step, latest.change);
    if (latest.step_dot_change > 0) corrections_.push_back(std::move(latest));
  }

  const SmoothFunction& function_;
  Span<const double> curvature_;
  Run& run_;
  Vector& point_;
  Vector gradient_;
  Vector direction_;
  Vector trial_;
  Vector trial_gradient_;
  double value_;
  std::deque<Correction> corrections_;
};

}  // namespace

LbfgsResult minimize_lbfgs(const SmoothFunction& function, std::vector<double>& point, const LbfgsOptions& options,
                           Run& run) {
  Minimizer minimizer(function, point, options.curvature, run);
  for (int n_iter = 0;; ++n_iter) {
    const bool converged = minimizer.gradient_norm() <= options.tolerance;
    if (converged || n_iter == options.max_iter || !minimizer.step()) return {minimizer.value(), n_iter, converged};
    if (options.on_iteration) options.on_iteration(n_iter + 1, minimizer.value());
  }
}

double lbfgs_bytes(double size) { return ((2 * kHistorySize) + 4) * size * sizeof(double); }

}  // namespace parlearn::detail
