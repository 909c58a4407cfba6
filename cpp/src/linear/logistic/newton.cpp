// Truncated Newton's method with a backtracking line search, stopped by the duality gap. The constants trade time
// against progress per step; no fit of them is recorded.
#include "linear/logistic/newton.hpp"

#include <cmath>
#include <utility>

#include "linear/logistic/class_blocks.hpp"
#include "linear/logistic/space.hpp"

namespace parlearn::detail::logistic {
namespace {

constexpr double kRounding = 1e-14;  // of the objective
constexpr double kSufficientDecrease = 0.1;
constexpr double kOvershotShare = 0.3;
constexpr double kMaxStepLength = 1.6;
constexpr double kFarGain = 0.01;
constexpr double kSufficientGainFraction = 0.01;  // of tol
constexpr double kSampledGainRatio =
    0.7;  // of successive gains; on the loss's exponential tail, exact steps give 1 / e
constexpr double kLeastProductsPerFit = 4;
constexpr int kMaxHalvings = 50;
// Work, in processor cycles, too small to be worth saving: under a millisecond in a step, and tens of them in a fit.
constexpr double kFreeStepCost = 1e6;
constexpr double kFreeFitCost = 1e8;
constexpr double kPolishingProducts = 100;
// Each of max_iter allows this much work. One step can take hundreds of products, so steps alone would bound no time.
// Without factors to precondition it, a product can gain less than a step of L-BFGS, so more are needed.
constexpr double kTallProductsPerIteration = 2.5;
constexpr double kWideProductsPerIteration = 10;
constexpr double kOtherProductsPerIteration = 25;
constexpr double kBriefProductsPerIteration = 0.4;
constexpr double kLeastCostPerIteration = 2e8;
constexpr int kLeastAllowedIterations = 100;

double allowed_products(const Design& design, std::int64_t width, Penalty penalty, const NewtonOptions& options) {
  if (options.effort == Effort::kBrief) {
    return std::max(kBriefProductsPerIteration * options.max_iter, kFreeFitCost / design.product_cost(width));
  }
  const bool is_dense = !design.matrix.is_sparse() && penalty.l1 == 0;
  const double dense =
      ClassBlocks::fit_in_memory(design, width) ? kTallProductsPerIteration : kWideProductsPerIteration;
  return std::max(options.max_iter, kLeastAllowedIterations) *
         std::max(is_dense ? dense : kOtherProductsPerIteration, kLeastCostPerIteration / design.product_cost(width));
}

class Newton {
 public:
  Newton(Space& space, const Design& design, Loss& loss, Penalty penalty, const NewtonOptions& options, Run& run)
      : space_(space),
        loss_(loss),
        penalty_(penalty),
        options_(options),
        run_(run),
        has_free_intercept_(design.has_free_intercept),
        product_cost_(design.product_cost(loss.width())),
        allowed_products_(allowed_products(design, loss.width(), penalty, options)),
        trusts_samples_(options.effort == Effort::kCertified && penalty.l1 == 0 && penalty.l2 > 0 &&
                        !design.matrix.is_sparse() && product_cost_ > kFreeStepCost),
        gradient_(space.size()),
        trial_(space.size()) {}

  void start_from(Vector start) {
    const double cold_value = has_free_intercept_ ? loss_.prior_value() : std::log(std::max<double>(2, loss_.width()));
    if (!start.empty()) {
      point_ = std::move(start);
      value_ = space_.evaluate(point_, gradient_);
      if (value_ <= cold_value) return;
    }
    point_.assign(space_.size(), 0);
    if (has_free_intercept_) shift_intercepts(loss_.prior_scores());
    value_ = space_.evaluate(point_, gradient_);
  }

  // Goes on under another penalty, with no pass over the rows. False if the space cannot.
  bool reduce_penalty(Penalty penalty) {
    const double loss = value_ - space_.penalty(point_);
    if (!space_.reduce_penalty(penalty, point_, gradient_)) return false;
    penalty_ = penalty;
    value_ = loss + space_.penalty(point_);
    gain_ = HUGE_VAL;
    next_length_ = 1;
    products_ = 0;
    return true;
  }

  NewtonFit minimize(bool keeps_point) {
    NewtonFit fit;
    bool is_last = options_.max_iter == 0;
    if (is_last) fit.converged = is_done(true);
    while (!is_last) {
      const bool has_stalled = !step() && !space_.use_double_precision();
      is_last = ++fit.n_iter == options_.max_iter || has_stalled || products_ >= allowed_products_;
      fit.converged = is_done(is_last);
      is_last |= fit.converged;
      options_.on_iteration(fit.n_iter, value_, gap_);
    }
    fit.gap = gap_;
    fit.weights = space_.weights_at(keeps_point ? Vector(point_) : std::move(point_));
    return fit;
  }

 private:
  // What tolerances are shares of. Without a penalty the objective may fall towards 0 for ever.
  [[nodiscard]] double scale() const {
    return value_ + (penalty_.exists() ? 1e-10 : 1e-8 + (loss_.prior_value() / 100));
  }

  [[nodiscard]] bool is_rough() const {
    return options_.effort != Effort::kCertified && (products_ + kLeastProductsPerFit) * product_cost_ > kFreeStepCost;
  }

  void shift_intercepts(const Vector& shift) {
    for (std::int64_t at = 0; at < loss_.width(); ++at) point_[space_.first_intercept() + at] += shift[at];
  }

  void place_trial(const Step& step, double length) {
    visit_all(size_of(point_), run_, [&](std::int64_t at) { trial_[at] = point_[at] + (length * step.change[at]); });
  }

  // Halves the length until that no longer helps; gives 0 if none descends. It needs no pass over the features.
  double search_line(const Step& step, double full_value) {
    double best_value = std::min(value_, full_value);
    double best_length = full_value < value_ ? 1 : 0;
    for (int halvings = 1; halvings <= kMaxHalvings; ++halvings) {
      const double length = std::ldexp(1.0, -halvings);
      place_trial(step, length);
      const double value = loss_.value_on_line(length, run_) + space_.penalty(trial_);
      if (value < best_value) {
        best_value = value;
        best_length = length;
      } else if (best_length > 0) {
        break;
      }
    }
    return best_length;
  }

  // False if the objective should have fallen, and did not.
  bool step() {
    Accuracy accuracy;
    accuracy.forcing = std::clamp(std::sqrt(gain_ / scale()), 0.01, 0.5);
    accuracy.negligible = 1e-20 * scale();
    accuracy.free_products = static_cast<int>(kFreeStepCost / product_cost_);
    accuracy.max_products =
        static_cast<int>(std::clamp<double>(allowed_products_ - products_, 1, accuracy.max_products));
    if (is_rough()) accuracy.sufficient_gain = kSufficientGainFraction * options_.tol * scale();
    accuracy.may_sample = accuracy.sufficient_gain > 0 || trusts_samples_;
    // If the last step overshot, the Hessian underestimated some rows' curvature, so mix in that at the step's end.
    const bool is_exact = overshot_.empty();
    loss_.mix_probabilities(std::exchange(overshot_, {}), kOvershotShare, run_);
    Step step = space_.newton_step(point_, gradient_, accuracy);
    products_ += step.products + 2;
    trusts_samples_ = trusts_samples_ && is_exact && step.gain < kSampledGainRatio * gain_;
    gain_ = step.gain;
    is_solved_ = step.solved && is_exact;
    if (is_solved_ && step.gain < accuracy.sufficient_gain) return true;

    loss_.start_line();
    const bool is_far = penalty_.l1 == 0 && step.gain > kFarGain * scale();
    const double full_length = is_far ? next_length_ : 1;
    visit_all(size_of(point_), run_, [&](std::int64_t at) { step.change[at] *= full_length; });
    place_trial(step, 1);
    double value = space_.evaluate(trial_, gradient_);
    // Where the loss flattens, Newton's steps fall short. The secant of this one's slopes tells how far to go next.
    const double slope_share = is_far ? dot(gradient_, step.change, run_) / (-2 * step.gain * full_length) : 0;
    next_length_ = std::clamp(full_length / std::max(1 - slope_share, 0.1), 1.0, kMaxStepLength);
    if (!(value <= value_ - (kSufficientDecrease * step.gain) + (kRounding * scale()))) {
      next_length_ = 1;
      overshot_ = loss_.probabilities();
      const double length = search_line(step, value);
      place_trial(step, length);
      value = space_.evaluate(trial_, gradient_);
      if (!(value < value_)) {
        value_ = space_.evaluate(point_, gradient_);
        return false;
      }
    }
    point_.swap(trial_);
    return value < std::exchange(value_, value);
  }

  // The dual point y - p is feasible only at the best intercepts. The point 0 always is, and its gap is the objective.
  double certify() {
    if (has_free_intercept_) {
      const std::optional<Vector> shift = loss_.optimize_intercepts(run_);
      if (shift) shift_intercepts(*shift);
      value_ = space_.evaluate(point_, gradient_);
      if (!shift) return value_;
    }
    return estimate_gap();
  }

  double estimate_gap() { return std::max(0.0, std::min(value_, space_.gap(point_, gradient_))); }

  // A gap of tol is enough. But Newton's last steps are its best, so while work is cheap it goes on to tol^2.
  bool is_done(bool is_last) {
    const double tol = std::max(options_.tol, kRounding);
    const double fine = std::max(tol * std::min(tol, 1.0), kRounding);
    const bool accepts_tol = is_last || products_ > std::max(kPolishingProducts, kFreeFitCost / product_cost_);
    const auto gained_under = [&](double share) { return is_solved_ && gain_ <= share * scale(); };
    if (options_.effort != Effort::kCertified) return gained_under(is_last || is_rough() ? tol : fine);
    if (!penalty_.exists()) return gained_under(accepts_tol ? tol : fine);

    // Under a very weak penalty, rounding can hold the gap far above the error.
    const bool is_at_floor = gained_under(is_last ? fine : kRounding);
    const double goal = (accepts_tol || gained_under(fine) ? tol : fine) * scale();
    gap_.reset();
    if (is_last || is_at_floor || !has_free_intercept_ || estimate_gap() <= goal) gap_ = certify();
    return is_at_floor || (gap_ && *gap_ <= goal);
  }

  Space& space_;
  Loss& loss_;
  Penalty penalty_;
  const NewtonOptions& options_;
  Run& run_;
  bool has_free_intercept_;
  double product_cost_;
  double allowed_products_;
  // The gap certifies a fit whatever its steps were. So sampled Hessians serve until a step overshoots or gains slowly.
  bool trusts_samples_;
  Vector point_;
  Vector gradient_;
  Vector trial_;
  Vector overshot_;  // the probabilities at the end of the last step, if it had to be shortened
  double value_ = 0;
  std::optional<double> gap_;
  double gain_ = HUGE_VAL;  // of the last step
  double next_length_ = 1;
  bool is_solved_ = false;
  double products_ = 0;
};

}  // namespace

void minimize_newton(const Design& design, Loss& loss, Vector start, const NewtonOptions& options, Run& run,
                     const std::function<void(const NewtonFit&)>& take) {
  std::unique_ptr<Space> space;
  std::optional<Newton> newton;
  NewtonFit fit;
  fit.weights = std::move(start);
  for (const Penalty& penalty : options.penalties) {
    const bool in_rows = fit.weights.empty() && suits_row_space(design, loss, penalty, run);
    if (!newton || !newton->reduce_penalty(penalty)) {
      newton.reset();
      space.reset();
      space = in_rows ? row_space(design, loss, penalty.l2, run) : feature_space(design, loss, penalty, run);
      newton.emplace(*space, design, loss, penalty, options, run).start_from(std::move(fit.weights));
    }
    fit = newton->minimize(&penalty != &options.penalties.back());
    fit.solver = penalty.l1 > 0 ? "proximal-newton" : "newton-cg";
    if (in_rows) fit.solver = "newton-cg-rows";
    take(fit);
  }
}

}  // namespace parlearn::detail::logistic
