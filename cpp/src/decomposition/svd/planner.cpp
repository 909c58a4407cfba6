#include "decomposition/svd/planner.hpp"

#include <algorithm>
#include <cmath>

namespace parlearn::detail::svd {
namespace {

// These limits are not tuned: they are about 10 ms, a fifth of a second, and memory that any machine has to spare.
constexpr double kQuickCycles = 2e7;  // below this, the most exact method is not worth avoiding
constexpr double kExactCycles = 5e8;  // nor, below this, an exact one
constexpr double kSmallBytes = 128e6;
constexpr double kMaxSteps = 3000;

}  // namespace

// Squares of sums of squares must stay within float's range.
bool Planner::allows_float() const {
  return shape_.holds_floats && !shape_.is_sparse && request_.trace < 1e30 && request_.trace > 1e-18 * shape_.stored;
}

GramPrecision Planner::direct_precision() const {
  const bool pays = shape_.size > 32 && shape_.stored * static_cast<double>(shape_.size) / 24 > kQuickCycles;
  return pays && allows_float() ? GramPrecision::kFloat : GramPrecision::kDouble;
}

double Planner::direct_cycles(std::int64_t k) const {
  const auto size = static_cast<double>(shape_.size);
  const auto length = static_cast<double>(shape_.length);
  const double by_tiles = length * size * size / (direct_precision() == GramPrecision::kFloat ? 48 : 24);
  const double gram = shape_.is_sparse ? std::min(by_tiles, 4 * shape_.stored * shape_.stored / length) : by_tiles;
  return gram + (size * size * ((0.15 * size) + 100 + (0.4 * static_cast<double>(k))));
}

double Planner::step_cycles(const KrylovPlan& plan) const {
  const auto block = static_cast<double>(plan.block);
  const double dense = plan.precision == GramPrecision::kFloat ? 1 + (block / 12) : 2 + (block / 6);
  const double basis = static_cast<double>(shape_.size) * static_cast<double>(plan.capacity) * (1 + (block / 6));
  return (shape_.stored * (shape_.is_sparse ? block : dense)) + basis;
}

bool Planner::direct_fits(std::int64_t k) const {
  const double bytes = 3 * sizeof(double) * std::pow(static_cast<double>(shape_.size), 2);
  return 8 * k > shape_.size || bytes <= std::max(kSmallBytes, shape_.stored * (shape_.holds_floats ? 4 : 8));
}

bool Planner::beats_direct(const KrylovPlan& plan, double n_steps) const {
  if (shape_.size < plan.min_size()) return false;
  if (!direct_fits(plan.k)) return true;
  const double direct = direct_cycles(plan.k);
  return !request_.prefers_direct && direct > kQuickCycles && n_steps * step_cycles(plan) < direct;
}

// A singular value's error is about the square of its pair's residual.
KrylovPlan Planner::plan_for(std::int64_t k, std::int64_t block, std::int64_t capacity) const {
  const double tol = std::clamp(request_.tol * request_.tol, shape_.holds_floats ? 1e-6 : 1e-10, 1e-2);
  const GramPrecision precision = allows_float() ? GramPrecision::kFloat : GramPrecision::kDouble;
  return {k, block, capacity, 0, tol, request_.trace, precision, request_.seed, {}};
}

// Reading dense data takes as long as multiplying it by 16 vectors.
std::optional<KrylovPlan> Planner::lanczos(std::int64_t k, std::int64_t min_block) const {
  const std::int64_t dense_block = k < 48 ? 16 : 32;
  const std::int64_t sparse_block = k < 256 ? 8 : 16;
  const std::int64_t block = std::max(padded_cols<double>(min_block), shape_.is_sparse ? sparse_block : dense_block);
  const std::int64_t room = std::max(3 * k / 2, min_block > 0 ? 4 * block : 12 * block);
  KrylovPlan plan = plan_for(k, block, padded_cols<double>(k + room));
  const double likely_steps = 16 + (4 * static_cast<double>(k) / static_cast<double>(block));
  if (!beats_direct(plan, likely_steps)) return std::nullopt;
  // Once it has cost twice as much as the direct method would, that takes over.
  const double affordable = direct_fits(k) ? 2 * direct_cycles(k) / step_cycles(plan) : HUGE_VAL;
  plan.max_steps = static_cast<std::int64_t>(std::min(affordable, kMaxSteps + (20 * likely_steps)));
  // Where values crowd together, as those of noise do, telling their vectors apart takes long and gains little.
  if (request_.prefers_speed && !shape_.is_sparse && !request_.share) {
    plan.approximate_after =
        std::max(10 + (3 * k / block), static_cast<std::int64_t>(kExactCycles / step_cycles(plan)));
  }
  return plan;
}

// Keeping every power of the random block (Musco and Musco, 2015) is at least as accurate as keeping the last.
std::optional<KrylovPlan> Planner::randomized(std::int64_t k) const {
  if (!request_.power_steps) return std::nullopt;
  const std::int64_t block = padded_cols<double>(k + std::min(request_.n_oversamples, shape_.size));
  const std::int64_t n_steps = *request_.power_steps + 2;
  KrylovPlan plan = plan_for(k, block, block * std::clamp<std::int64_t>(n_steps, 3, 5));
  plan.max_steps = n_steps;
  return beats_direct(plan, static_cast<double>(n_steps)) ? std::optional(plan) : std::nullopt;
}

}  // namespace parlearn::detail::svd
