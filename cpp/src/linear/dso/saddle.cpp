#include "linear/dso/saddle.hpp"

#include <algorithm>
#include <cmath>

#include "ranks/ranks.hpp"
#include "support/random.hpp"

namespace parlearn::detail::dso {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// A full-gradient method would be stable up to a step scale of 1. Updates within the epoch allow more, by an amount
// that depends on the data, so the scale adapts within these limits. No fit of them is recorded.
constexpr double kInitialStepScale = 4;
constexpr double kMinStepScale = 0.25;
constexpr double kMaxStepScale = 64;
constexpr double kDivergenceFactor = 100;

// Near b, g is slope * change - curvature * change^2 / 2, for a change within these bounds.
struct DualModel {
  double slope;
  double curvature;
  double lowest;
  double highest;
};

DualModel model_at(MarginLoss loss, double b) {
  if (loss == MarginLoss::kHinge) return {1, 0, -b, 1 - b};
  if (loss == MarginLoss::kSquaredHinge) return {1 - (b / 2), 0.5, -b, kInfinity};
  constexpr double kEdge = 1e-14;
  constexpr double kFractionToBoundary = 0.9;  // to 0 or 1, where the slope is infinite
  b = std::clamp(b, kEdge, 1 - kEdge);
  return {std::log((1 - b) / b), 1 / (b * (1 - b)), kFractionToBoundary * (kEdge - b),
          kFractionToBoundary * (1 - kEdge - b)};
}

// A row with no entries is never visited, so it starts where g is greatest.
double initial_dual(MarginLoss loss, bool is_empty) {
  if (loss == MarginLoss::kLogistic) return is_empty ? 0.5 : 0.01;
  if (!is_empty) return 0;
  return loss == MarginLoss::kHinge ? 1 : 2;
}

double weighted_distance(const std::vector<double>& from, const std::vector<double>& to,
                         const std::vector<double>& steps, Run& run) {
  return sum_elements(static_cast<std::int64_t>(steps.size()), run, [&](std::int64_t at) {
    return steps[at] > 0 ? (to[at] - from[at]) * (to[at] - from[at]) / steps[at] : 0;
  });
}

}  // namespace

Saddle::Saddle(const MarginProblem& problem, bool intercept_is_free, Blocks& blocks, Run& run)
    : problem_(problem),
      intercept_is_free_(intercept_is_free),
      blocks_(blocks),
      run_(run),
      step_scale_(kInitialStepScale),
      max_step_scale_(kMaxStepScale) {
  choose_steps();
  current_.weights.resize(problem.n_weights());
  current_.duals.resize(problem.n_rows());
  for_elements(problem.n_rows(), run, [&](std::int64_t row) {
    current_.duals[row] = problem.signed_costs[row] * initial_dual(problem.loss, blocks.row_size(row) == 0);
  });
  compute_products(current_);
  best_weights_ = restart_weights_ = current_.weights;
  restart_duals_ = current_.duals;
  restart_gap_ = duality_gap(current_);
}

void Saddle::combine_over_ranks(const std::vector<double>& duals, std::vector<double>& sums) {
  problem_.combine(duals, sums, run_);
  run_.ranks().sum(sums.data(), problem_.n_weights());
}

// With these steps the norm is at most 1, whatever the columns' scales. A few power steps find how much less.
void Saddle::choose_steps() {
  constexpr int kPowerSteps = 6;
  constexpr double kLeastSquare = 1e-200;
  const std::int64_t size = problem_.n_weights();
  weight_steps_ = problem_.column_squares(run_);
  run_.ranks().sum(weight_steps_.data(), size);
  for (double& step : weight_steps_) step = step > kLeastSquare ? 1 / step : 0;
  dual_steps_.resize(problem_.n_rows());
  for_elements(problem_.n_rows(), run_,
               [&](std::int64_t row) { dual_steps_[row] = problem_.cost(row) / std::max(1.0, blocks_.row_size(row)); });

  Random random(0, Stream::kDuals);
  std::vector<double> vector(size);
  std::vector<double> scores;
  for (double& value : vector) value = random.uniform() - 0.25;
  double length = std::sqrt(dot_elements(vector, vector, run_));
  for (int step = 0; step < kPowerSteps && length > 0; ++step) {
    for_elements(size, run_, [&](std::int64_t col) { vector[col] *= std::sqrt(weight_steps_[col]) / length; });
    problem_.score(vector, scores, run_);
    for_elements(problem_.n_rows(), run_, [&](std::int64_t row) { scores[row] *= dual_steps_[row]; });
    combine_over_ranks(scores, vector);
    for_elements(size, run_, [&](std::int64_t col) { vector[col] *= std::sqrt(weight_steps_[col]); });
    length = std::sqrt(dot_elements(vector, vector, run_));
  }
  if (length == 0) return;
  norm_ = std::sqrt(length);

  // In a long row the intercept is one entry among hundreds, and would converge slowly, so it gets a fixed part of the
  // norm.
  constexpr double kInterceptPart = 0.5;
  double total =
      run_.ranks().sum(sum_elements(problem_.n_rows(), run_, [&](std::int64_t row) { return dual_steps_[row]; }));
  total *= problem_.constant * problem_.constant;
  if (total > kLeastSquare) weight_steps_.back() = std::max(weight_steps_.back(), kInterceptPart * length / total);
}

void Saddle::compute_products(Point& point) {
  problem_.score(point.weights, point.scores, run_);
  combine_over_ranks(point.duals, point.sums);
  if (!intercept_is_free_) return;
  std::vector<double> positive(problem_.n_rows());
  for_elements(problem_.n_rows(), run_, [&](std::int64_t row) { positive[row] = std::max(0.0, point.duals[row]); });
  combine_over_ranks(positive, point.positive_sums);
}

// Gives the point's own gap, and keeps either side of it that is the best so far.
double Saddle::duality_gap(const Point& point) {
  // With a free intercept, D is a bound only if the duals add up to 0. So the heavier class's are scaled down.
  double up = 1;
  double down = 1;
  if (intercept_is_free_) {
    const double positive = point.positive_sums.back();
    const double negative = std::max(0.0, positive - point.sums.back());
    if (positive > negative) up = negative / positive;
    if (negative > positive) down = positive / negative;
  }
  std::array<double, 2> losses = sum_pairs(problem_.n_rows(), run_, [&](std::int64_t row) {
    const double dual = point.duals[row];
    return std::array<double, 2>{problem_.loss_of(row, point.scores[row]),
                                 problem_.dual_loss_of(row, dual * (dual > 0 ? up : down))};
  });
  run_.ranks().sum(losses.data(), 2);
  const auto squares = sum_pairs(problem_.n_weights() - (intercept_is_free_ ? 1 : 0), run_, [&](std::int64_t col) {
    const double sum = (down * point.sums[col]) + (intercept_is_free_ ? (up - down) * point.positive_sums[col] : 0);
    return std::array<double, 2>{point.weights[col] * point.weights[col], sum * sum};
  });
  const double primal = losses[0] + (squares[0] / 2);
  const double dual = losses[1] - (squares[1] / 2);
  if (!std::isfinite(primal - dual)) return kInfinity;
  if (primal < best_primal_) best_weights_ = point.weights;
  best_primal_ = std::min(best_primal_, primal);
  best_dual_ = std::max(best_dual_, dual);
  return primal - dual;
}

// On both sides the variable's own curvature is taken implicitly, so that it limits no step.
void Saddle::prepare_dual_updates() {
  const double scale = step_scale_ / norm_ / primal_weight_;
  for_elements(problem_.n_rows(), run_, [&](std::int64_t row) {
    const double cost = problem_.signed_costs[row];
    const double size = blocks_.row_size(row);
    blocks_.dual(row) = {};
    if (cost == 0 || size == 0) return;
    const DualModel model = model_at(problem_.loss, current_.duals[row] / cost);
    const double step = scale * dual_steps_[row];
    const double decay = 1 / (1 + (step * model.curvature / std::abs(cost) / size));
    const double gradient = (problem_.label(row) * model.slope) - current_.scores[row];
    const double one_end = cost * model.lowest;
    const double other_end = cost * model.highest;
    blocks_.dual(row) = {{0, decay, decay * step * gradient / size, -decay * step},
                         std::min(one_end, other_end),
                         std::max(one_end, other_end)};
  });
}

void Saddle::prepare_weight_updates() {
  const double scale = step_scale_ / norm_ * primal_weight_;
  for_elements(problem_.n_weights(), run_, [&](std::int64_t col) {
    const double size = std::max(1.0, blocks_.col_size(col));
    const double penalty = penalty_of(col);
    const double step = scale * weight_steps_[col];
    const double decay = 1 / (1 + (step * penalty / size));
    const double gradient = (penalty * current_.weights[col]) - current_.sums[col];
    blocks_.weight(col) = {0, decay, -decay * step * gradient / size, decay * step};
  });
}

// An exact proximal step is stable at any step size, and so is one whose error is small beside its length (Solodov and
// Svaiter, 1999). The error is how far the weights' changes are from their steps times the new gradient.
void Saddle::adapt_step_scale() {
  constexpr double kErrorShare = 0.3;
  const double scale = step_scale_ / norm_ * primal_weight_;
  const auto [error, primal_distance] = sum_pairs(problem_.n_weights(), run_, [&](std::int64_t col) {
    if (weight_steps_[col] == 0) return std::array<double, 2>{};
    const double step = scale * weight_steps_[col];
    const double change = blocks_.weight(col).change;
    const double gradient = (penalty_of(col) * current_.weights[col]) - current_.sums[col];
    const double miss = (change + (step * gradient)) / (1 + (step * penalty_of(col)));
    return std::array<double, 2>{miss * miss / step, change * change / step};
  });
  const double dual_distance = run_.ranks().sum(sum_elements(problem_.n_rows(), run_, [&](std::int64_t row) {
    const double change = blocks_.dual(row).rule.change;
    return change == 0 ? 0 : change * change / dual_steps_[row];
  }));
  const double share = std::sqrt(error / (primal_distance + (dual_distance * primal_weight_ * norm_ / step_scale_)));
  if (!std::isfinite(share)) return;
  step_scale_ =
      std::clamp(step_scale_ * std::clamp(std::sqrt(kErrorShare / share), 0.7, 1.1), kMinStepScale, max_step_scale_);
}

void Saddle::add_to_average() {
  if (++n_averaged_ == 1) {
    average_ = current_;
    return;
  }
  const double share = 1 / static_cast<double>(n_averaged_);
  for (const auto part : {&Point::weights, &Point::duals, &Point::scores, &Point::sums, &Point::positive_sums}) {
    std::vector<double>& mean = average_.*part;
    const std::vector<double>& latest = current_.*part;
    for_elements(static_cast<std::int64_t>(mean.size()), run_,
                 [&](std::int64_t at) { mean[at] += share * (latest[at] - mean[at]); });
  }
}

void Saddle::run_epoch() {
  prepare_dual_updates();
  prepare_weight_updates();
  blocks_.sweep(epoch_++);
  for_elements(problem_.n_rows(), run_,
               [&](std::int64_t row) { current_.duals[row] += blocks_.dual(row).rule.change; });
  for_elements(problem_.n_weights(), run_,
               [&](std::int64_t col) { current_.weights[col] += blocks_.weight(col).change; });
  compute_products(current_);
  adapt_step_scale();
  add_to_average();
  const double latest_gap = duality_gap(current_);
  const double average_gap = n_averaged_ == 1 ? latest_gap : duality_gap(average_);
  const double gap = std::min(latest_gap, average_gap);

  // The restart criteria of Applegate et al.: sufficient decay, necessary decay without progress, and a long inner
  // loop.
  const bool has_fallen = gap < 0.2 * restart_gap_ || (gap < 0.8 * restart_gap_ && gap > last_gap_);
  const bool is_due = static_cast<double>(n_averaged_) >= std::max(4.0, 0.36 * static_cast<double>(epoch_));
  last_gap_ = gap;
  if (!has_fallen && !is_due && latest_gap < kDivergenceFactor * restart_gap_) return;
  if (average_gap < latest_gap) std::swap(current_, average_);
  restart(gap);
}

void Saddle::restart(double gap) {
  n_averaged_ = 0;
  last_gap_ = kInfinity;
  // adapt_step_scale() sees only the weights' error. The gap shows the rest, after the first epochs.
  constexpr std::int64_t kFirstEpochs = 12;
  const bool has_diverged = !(gap < kDivergenceFactor * restart_gap_);
  const bool has_risen = has_diverged || (gap > restart_gap_ && epoch_ > kFirstEpochs);
  max_step_scale_ = std::clamp(has_risen ? step_scale_ / 2 : max_step_scale_ * 1.1, 1.0, kMaxStepScale);
  if (has_diverged) {
    step_scale_ /= 2;
    current_.weights = restart_weights_;
    current_.duals = restart_duals_;
    return compute_products(current_);
  }
  const double primal_distance = weighted_distance(restart_weights_, current_.weights, weight_steps_, run_);
  const double dual_distance = run_.ranks().sum(weighted_distance(restart_duals_, current_.duals, dual_steps_, run_));
  if (primal_distance > 0 && dual_distance > 0)
    primal_weight_ = std::sqrt(primal_weight_ * std::sqrt(primal_distance / dual_distance));
  restart_weights_ = current_.weights;
  restart_duals_ = current_.duals;
  restart_gap_ = gap;
}

}  // namespace parlearn::detail::dso
