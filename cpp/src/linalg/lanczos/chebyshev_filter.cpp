#include "linalg/lanczos/chebyshev_filter.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/lanczos/ritz.hpp"

namespace parlearn::detail::lanczos {
namespace {

// These constants are not tuned. They affect the speed only, since convergence is judged by the true residuals.
// Logarithms of the damping that one correction aims for: while the gap is a guess, and once the block shows it.
constexpr double kProbingDamping = 6;
constexpr double kFullDamping = 9;
constexpr double kScaledDamping = 4;  // with scaled rows the gap is always a guess
constexpr double kOvershoot = 8;      // aiming just at the goal would often take one more iteration
constexpr std::int64_t kMinDegree = 4;
constexpr std::int64_t kMaxDegree = 4000;
constexpr double kFirstGap = 0.02;  // this and the smallest are shares of the spectrum
constexpr double kGapShrinkage = 10;
constexpr double kSmallestFloatGap = 1e-5;
constexpr double kMinScalingGain = 8;
// Logarithms of the growth that calls for deflation, and of that allowed between two deflations.
constexpr double kDeflationGrowth = 16;
constexpr double kPeriodGrowth = 8;
constexpr double kStepsPerIteration = 30;  // about as long as the rest of an iteration

// Gershgorin's bound for one row, at the unwanted end.
double row_bound(const SparseOperator& matrix, std::int64_t row, Wanted wanted) {
  return sort_key(matrix.rows().diagonal[row], wanted) + matrix.radius(row);
}

// Enough to reach the goals, or an even share of that if it is more than one correction should try.
std::int64_t choose_degree(const RitzEstimates& estimates, const ChebyshevPlan& plan, double rate, double max_damping) {
  double needed = 0;
  for (std::size_t at = 0; at < estimates.active.size() && estimates.active[at] < estimates.k; ++at) {
    const std::int64_t pair = estimates.active[at];
    const double damping = std::log(kOvershoot * estimates.residuals[pair] / estimates.goals[pair]);
    needed = std::max(needed, damping / plan.columns[at].rate());
  }
  const double degree = needed / std::max(1.0, std::ceil(needed * rate / max_damping));
  return static_cast<std::int64_t>(std::fmin(std::fmax(std::ceil(degree), kMinDegree), kMaxDegree));
}

}  // namespace

ChebyshevFilter::ChebyshevFilter(const SparseOperator& matrix, const SpectrumBounds& spectrum, Wanted wanted, Run& run)
    : matrix_(matrix), spectrum_(spectrum), wanted_(wanted), run_(run) {
  for (std::int64_t row = 0; row < matrix.size(); ++row) mean_row_bound_ += row_bound(matrix, row, wanted);
  mean_row_bound_ /= static_cast<double>(matrix.size());
}

double ChebyshevFilter::key(const RitzEstimates& estimates, std::int64_t pair) const {
  return sort_key(estimates.values[pair], wanted_);
}

double ChebyshevFilter::far_key() const {
  const auto [low, high] = spectrum_.estimated;
  if (wanted_ == Wanted::kLargestMagnitude) return -std::max({0.0, low, -high});
  return std::max(sort_key(low, wanted_), sort_key(high, wanted_));
}

// Damps every eigenvalue whose key is above the cut.
Polynomial ChebyshevFilter::plain_polynomial(double value, double cut) const {
  Interval damped = spectrum_.estimated;
  if (wanted_ != Wanted::kLargest) damped.low = std::max(damped.low, cut);
  if (wanted_ != Wanted::kSmallest) damped.high = std::min(damped.high, -cut);
  if (sort_key(value, wanted_) > cut) {
    value = wanted_ == Wanted::kSmallest || (wanted_ == Wanted::kLargestMagnitude && value < 0) ? cut : -cut;
  }
  return {value, {damped.low - value, damped.high - value}};
}

// An eigenvalue beyond the bounds is amplified, so it soon shows as a Ritz value.
void ChebyshevFilter::widen_bounds(const RitzEstimates& estimates) {
  Interval& estimated = spectrum_.estimated;
  const double margin = 0.05 * estimated.width();
  if (estimates.lowest < estimated.low) estimated.low = std::max(spectrum_.gershgorin.low, estimates.lowest - margin);
  if (estimates.highest > estimated.high)
    estimated.high = std::min(spectrum_.gershgorin.high, estimates.highest + margin);
}

// The block's last value is the natural cut. But early on, or inside an eigenvalue with more copies than the block
// holds, it is hardly above the kth. So a least gap is assumed, which shrinks whenever a correction leaves more than
// the predicted residual.
double ChebyshevFilter::choose_cut(const RitzEstimates& estimates) {
  const double last_wanted = key(estimates, estimates.k - 1);
  const double room = far_key() - last_wanted;
  if (gap_ == 0) {
    min_gap_ = kFirstGap * room;
  } else if (estimates.worst_residual() > std::max(expected_residual_, 1e-12 * spectrum_.estimated.width())) {
    min_gap_ = std::max(std::min(min_gap_, gap_ / kGapShrinkage), 1e-14 * room);
  }
  gap_ = std::min(std::max(sort_key(estimates.values.back(), wanted_) - last_wanted, min_gap_), 0.9 * room);
  return last_wanted + gap_;
}

// A few heavy rows, such as a network's hubs, can stretch the spectrum far beyond what the other rows see. Dividing
// each row by its own bound takes that away. Returns a typical bound, or 0 if scaling would not pay.
double ChebyshevFilter::scale_rows(const RitzEstimates& estimates, double cut) {
  const double first = key(estimates, 0);
  const double usual = std::max(mean_row_bound_ - first, 0.0) + (cut - first);
  if (wanted_ == Wanted::kLargestMagnitude || far_key() - first < kMinScalingGain * usual) return 0;
  if (row_scales_.empty()) row_scales_ = Buffer<double>(matrix_.size());
  matrix_.for_parts(run_, [&](std::int64_t /*part*/, std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      row_scales_[row] = 1 / (std::max(row_bound(matrix_, row, wanted_) - first, 0.0) + (cut - first));
    }
  });
  return usual;
}

// Vectors far ahead of the cut grow fastest, out of mere rounding. Those that are known well enough are projected out.
void ChebyshevFilter::plan_deflation(const RitzEstimates& estimates, double cut, ChebyshevPlan& plan) const {
  const auto rate_at = [&](double value) { return plain_polynomial(value, cut).rate(); };
  const auto needs_deflation = [&](double rate) { return rate * static_cast<double>(plan.degree) > kDeflationGrowth; };
  double fastest = rate_at(estimates.values[0]);
  if (estimates.n_locked > 0) {
    fastest = std::max({fastest, rate_at(spectrum_.estimated.low), rate_at(spectrum_.estimated.high)});
  }
  if (!needs_deflation(fastest)) return;
  std::int64_t count = 0;
  while (count < estimates.k && needs_deflation(rate_at(estimates.values[count])) &&
         estimates.residuals[count] < 1e-3 * (cut - key(estimates, count))) {
    ++count;
  }
  plan.deflated = columns_of(estimates.vectors, 0, estimates.n_locked + count);
  plan.period = std::max<std::int64_t>(1, static_cast<std::int64_t>(kPeriodGrowth / fastest));
}

double ChebyshevFilter::correct(const RitzEstimates& estimates, MatrixView<double> residuals) {
  widen_bounds(estimates);
  const double width = spectrum_.estimated.width();
  if (far_key() - key(estimates, estimates.k - 1) <= 1e-9 * width || width <= 0) return 0;  // nothing to damp
  const double cut = choose_cut(estimates);
  const double usual_bound = scale_rows(estimates, cut);
  const auto polynomial_for = [&](std::int64_t pair) {
    Polynomial polynomial = plain_polynomial(estimates.values[pair], cut);
    if (usual_bound > 0) {
      const double near = std::clamp((cut - key(estimates, pair)) / usual_bound, 0.0, 0.5);
      polynomial.damped = wanted_ == Wanted::kSmallest ? Interval{near, 1} : Interval{-1, -near};
    }
    return polynomial;
  };

  ChebyshevPlan plan;
  for (const std::int64_t pair : estimates.active) {
    plan.columns.push_back(polynomial_for(pair));
    plan.lengths.push_back(estimates.residuals[pair]);
  }
  const double rate = polynomial_for(estimates.k - 1).rate();
  const double plain_damping = gap_ > min_gap_ ? kFullDamping : kProbingDamping;
  plan.degree = choose_degree(estimates, plan, rate, usual_bound > 0 ? kScaledDamping : plain_damping);
  if (usual_bound > 0) {
    // Scaled, the iteration's eigenvectors are no longer the matrix's, so the whole block is kept out of every step.
    plan.row_scales = row_scales_;
    plan.deflated = estimates.vectors;
  } else {
    plan_deflation(estimates, cut, plan);
  }

  const auto solve_with = [&](auto& iteration) {
    if (!iteration) iteration.emplace(matrix_, width, run_);
    return static_cast<double>(iteration->solve(plan, residuals));
  };
  const bool suits_float = gap_ > kSmallestFloatGap * (usual_bound > 0 ? usual_bound : width);
  const double degree = suits_float ? solve_with(floats_) : solve_with(doubles_);
  expected_residual_ = estimates.worst_residual() * std::exp(-rate * degree / 2);
  return degree / kStepsPerIteration;
}

}  // namespace parlearn::detail::lanczos
