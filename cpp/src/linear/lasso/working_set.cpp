#include "linear/lasso/working_set.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "core/partial_sums.hpp"
#include "kernels/dispatch.hpp"

namespace parlearn::detail {
namespace {

constexpr double kFastSweep = 0.3;    // a sweep that leaves less of the error than this needs no help
constexpr double kNewtonGain = 0.05;  // beyond this share of the error, it is better to look at the signs again
constexpr int kMaxNewtonSteps = 100;
constexpr double kFactorPasses = 50;  // what a factor may cost before any work has shown the need for it

}  // namespace

WorkingSet::WorkingSet(const ColumnSpace& space, CoordinateList coordinates, std::vector<double> image,
                       const ElasticPenalty& penalty, const SquareSums& squares, Run& run)
    : space_(space),
      coordinates_(std::move(coordinates)),
      image_(std::move(image)),
      step_image_(image_.size()),
      penalty_(penalty),
      squares_(squares),
      run_(run),
      stored_(1 + stored_in(coordinates_)) {}

void WorkingSet::allow_factor(SupportFactor& factor, const GramSpace& gram) {
  factor_ = &factor;
  gram_ = &gram;
}

void WorkingSet::extrapolate() { search(coordinates_); }

int WorkingSet::solve(const Goal& goal, Random* random) {
  double before = error_of(coordinates_);
  for (int sweeps = 1;; ++sweeps) {
    sweep(random);
    space_.correlate(coordinates_, image_.data(), run_);
    work_ += 3 * stored_;
    const double error = error_of(coordinates_);
    if (error <= goal.wanted || sweeps >= goal.max_sweeps || passes() > goal.max_passes) return sweeps;
    if (error < kFastSweep * before) {
      before = error;
    } else if (is_factor_worthwhile()) {
      before = newton(goal.wanted / 2, true);
    } else if (error > goal.needed) {
      before = newton(std::max(goal.needed / 2, kNewtonGain * error), false);
    } else {
      return sweeps;
    }
  }
}

double WorkingSet::error_of(const CoordinateList& columns) const {
  Optimality optimality(penalty_, squares_);
  for (const Coordinate& column : columns) optimality.add(column.coef, column.correlation, column.norm);
  return optimality.error();
}

bool WorkingSet::is_factor_worthwhile() const {
  return factor_ != nullptr && factor_->update_cost(coordinates_, penalty_.l2) <= work_ + (kFactorPasses * stored_);
}

void WorkingSet::sweep(Random* random) {
  if (random != nullptr) random->shuffle(coordinates_);
  StopPoll poll(run_, 0);
  for (Coordinate& column : coordinates_) {
    const double target = space_.dot(column.place, image_.data()) + (column.norm * column.coef);
    const double excess = penalty_.feasible_correlation(target) - penalty_.l1;
    const double coef = excess > 0 ? std::copysign(excess, target) / (column.norm + penalty_.l2) : 0;
    if (coef != column.coef) space_.add(column.place, column.coef - coef, image_.data());
    column.coef = coef;
    poll.after(column.place.size);
  }
}

// Preconditioned conjugate gradients over the nonzero coefficients. One that reaches zero stays there, and the others
// carry on by Polak and Ribiere's rule. Returns the error among those that are left.
double WorkingSet::newton(double goal, bool factored) {
  const auto is_zero = [](const Coordinate& column) { return column.coef == 0; };
  const auto first_zero = std::stable_partition(coordinates_.begin(), coordinates_.end(), std::not_fn(is_zero));
  CoordinateList face(coordinates_.begin(), first_zero);
  const auto size = static_cast<std::int64_t>(face.size());
  const double stored = stored_in(face);
  std::vector<double> descent(size);
  std::vector<double> scaled(size);
  std::vector<double> last_descent(size);
  double last_product = 0;
  double error = 0;
  for (int step = 0; step < kMaxNewtonSteps; ++step) {
    for (std::int64_t i = 0; i < size; ++i) {
      descent[i] = is_zero(face[i]) ? 0 : penalty_.descent(face[i].coef, face[i].correlation);
      scaled[i] = factored ? descent[i] : descent[i] / (face[i].norm + penalty_.l2);
    }
    if (factored) {
      factor_->update(face, penalty_.l2, *gram_, run_);
      factor_->solve(face, scaled.data());
    }
    double product = 0;
    double change = 0;
    for (std::int64_t i = 0; i < size; ++i) {
      product += scaled[i] * descent[i];
      change += scaled[i] * (descent[i] - last_descent[i]);
    }
    const double momentum = last_product > 0 ? std::max(0.0, change / last_product) : 0;
    for (std::int64_t i = 0; i < size; ++i) face[i].step = is_zero(face[i]) ? 0 : scaled[i] + (momentum * face[i].step);
    const bool dropped = search(face);
    last_product = factored && dropped ? 0 : product;
    std::swap(descent, last_descent);
    space_.correlate(face, image_.data(), run_);
    work_ += 2 * stored;

    Optimality optimality(penalty_, squares_);
    for (const Coordinate& column : face) {
      if (!is_zero(column)) optimality.add(column.coef, column.correlation, column.norm);
    }
    error = optimality.error();
    if (error <= goal) break;
  }
  std::copy(face.begin(), face.end(), coordinates_.begin());
  return error;
}

// Goes to the first minimum along the path on which a coefficient that reaches zero stops, as in the Cauchy point of
// Byrd, Lu, Nocedal and Zhu (1995). At time t the residuals' image is image_ - t step_image_. Says whether any stopped.
bool WorkingSet::search(CoordinateList& columns) {
  const auto ridge = [&](const Coordinate& column) { return penalty_.l2 + (kNewtonDamping * column.norm); };
  space_.combine(columns, step_image_.data(), run_);
  double slope = 0;
  double curvature = space_.squared_norm(columns, step_image_.data());
  std::vector<std::pair<double, Coordinate*>> breakpoints;
  for (Coordinate& column : columns) {
    slope += column.step * penalty_.descent(column.coef, column.correlation);
    curvature += ridge(column) * column.step * column.step;
    if (penalty_.is_nonsmooth() && column.step * column.coef < 0)
      breakpoints.emplace_back(-column.coef / column.step, &column);
  }
  std::make_heap(breakpoints.begin(), breakpoints.end(), std::greater<>());
  const double least_curvature = kNewtonDamping * curvature;  // below this, the updates have left only rounding

  double time = 0;
  bool stopped = false;
  StopPoll poll(run_, 0);
  while (slope > 0 && curvature > least_curvature) {
    if (breakpoints.empty() || time + (slope / curvature) < breakpoints.front().first) {
      time += slope / curvature;
      break;
    }
    std::pop_heap(breakpoints.begin(), breakpoints.end(), std::greater<>());
    const double stop_time = breakpoints.back().first;
    Coordinate& column = *breakpoints.back().second;
    breakpoints.pop_back();
    const double overlap = space_.dot(column.place, step_image_.data());
    const double correlation = space_.dot(column.place, image_.data()) - (stop_time * overlap);
    slope -= ((stop_time - time) * curvature) + (column.step * (correlation - std::copysign(penalty_.l1, column.coef)));
    curvature += column.step * ((column.step * (column.norm - ridge(column))) - (2 * overlap));
    space_.add(column.place, -column.step, step_image_.data());
    space_.add(column.place, column.coef, image_.data());
    column.coef = column.step = 0;
    time = stop_time;
    stopped = true;
    poll.after(4 * column.place.size);
  }
  for (Coordinate& column : columns) {
    const double coef = column.coef + (time * column.step);
    column.coef = penalty_.is_nonsmooth() && coef * column.coef < 0 ? 0 : coef;  // a tie, or rounding
  }
  kernels::active().coordinate->doubles.add(step_image_.data(), 0, -time, nullptr, image_.data(), space_.length());
  return stopped;
}

}  // namespace parlearn::detail
