// Block Lanczos in Davidson's form: the basis grows by the residuals of its leading Ritz vectors, which span the next
// Lanczos block, or by a corrector's version of them. The block is wider than k and starts at random, so it holds
// every wanted copy of a repeated eigenvalue.
#include "linalg/lanczos/iteration.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "linalg/lanczos/basis.hpp"
#include "linalg/lanczos/missed_values.hpp"
#include "linalg/lanczos/ritz.hpp"
#include "support/random.hpp"

namespace parlearn::detail::lanczos {
namespace {

// These limits are not tuned.
constexpr std::int64_t kAlwaysDenseSize = 64;  // up to this size, the dense solver is always used
constexpr std::int64_t kMinIterations = 2;     // a random block can have small residuals while it misses an outlier
constexpr std::int64_t kReorthonormalizeInterval = 100;  // iterations between reorthonormalisations of the basis
constexpr double kGoalOverSpread = 30;
constexpr double kRestartRounding = 1e-11;  // above what the restarts between two refreshes can add to a residual

struct Shape {
  std::int64_t block;
  std::int64_t capacity;
};

// A corrector works on 16 floats at a time, and makes up for a shallow basis.
Shape shape_for(const EigenRequest& request, bool corrected) {
  const std::int64_t block = corrected ? padded_cols<float>(request.k + std::max<std::int64_t>(4, request.k / 3))
                                       : padded_cols<double>(request.k + std::max<std::int64_t>(2, request.k / 8));
  const std::int64_t usual = corrected ? 2 * block : std::max<std::int64_t>(48, 4 * block);
  return {block, std::clamp(request.basis_size.value_or(usual), (corrected ? 2 : 3) * block, 10 * block)};
}

// The residuals that rounding allows, as shares of the norm: nearly always, and for certain.
double typical_residual_floor(const SymmetricOperator& matrix) { return matrix.rounds_to_float() ? 1e-6 : 1e-14; }
double guaranteed_residual_floor(const SymmetricOperator& matrix) { return matrix.rounds_to_float() ? 4e-6 : 1e-12; }

void fill_start(MatrixView<double> start, const EigenRequest& request, Run& run) {
  // A given vector is mixed with noise of its own length. Alone, an unwanted eigenvector would pass for an answer.
  double largest = 0;
  for (const double entry : request.start) largest = std::max(largest, std::abs(entry));
  double square = 0;
  for (const double entry : request.start) square += largest > 0 ? (entry / largest) * (entry / largest) : 0;
  const double weight = largest > 0 ? std::sqrt(static_cast<double>(start.rows()) / 12 / square) : 0;
  for_strips(start.rows(), 4 * start.cols(), run, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Random random(request.seed, Stream::kKrylov, begin);
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t col = 0; col < start.cols(); ++col) start(row, col) = random.uniform() - 0.5;
      if (weight > 0) start(row, 0) += weight * (request.start[row] / largest);
    }
  });
}

double estimate_norm(const RitzPairs& ritz, const EigenRequest& request) {
  const double norm = std::max({request.norm, -ritz.lowest(), ritz.highest()});
  if (norm > 0 && norm < 1e-60) throw std::invalid_argument("A's norm is below 1e-60; multiply it by a constant");
  return norm;
}

Eigenpairs leading_pairs(const Basis& basis, const std::vector<double>& residuals, std::int64_t k, double norm,
                         double tolerance) {
  std::vector<std::int64_t> leading(k);
  std::iota(leading.begin(), leading.end(), 0);
  Eigenpairs pairs = basis.pairs(leading, residuals, tolerance);
  pairs.norm = norm;
  return pairs;
}

// A value's error is about its residual squared over the gap, so sqrt(tol) times its size gives it a relative error of
// about tol. Without that, any smooth vector would do for a large mesh's small eigenvalues.
void set_goals(RitzEstimates& estimates, const EigenRequest& request, double norm, double floor) {
  const bool one_end = request.wanted != Wanted::kLargestMagnitude;
  const double origin = one_end ? (request.wanted == Wanted::kSmallest ? request.lower : request.upper).value_or(0) : 0;
  const double tol = std::min(request.tol, 1.0);
  const double least = std::max(floor, tol * tol) * norm;
  const auto block = static_cast<std::int64_t>(estimates.values.size());
  const auto size_of = [&](std::int64_t pair) { return std::abs(estimates.values[pair] - origin); };
  // Among many copies of one value, a single better one is hidden: it adds its gap / sqrt(copies) to their residuals.
  // So the goals are lower while the guard vectors' values are nearly equal to the kth.
  const double spread = std::abs(size_of(std::max(estimates.k, block - 2)) - size_of(estimates.k - 1));
  const double most = tol * norm;
  const double goal = std::clamp(kGoalOverSpread * spread, most / std::sqrt(estimates.vectors.rows()), most);
  estimates.goals.clear();
  for (std::int64_t pair = 0; pair < block; ++pair) {
    const double size = std::max(size_of(std::min(pair, estimates.k - 1)), size_of(estimates.k - 1));
    estimates.goals.push_back(std::max(least, std::min(goal, std::sqrt(tol) * size)));
  }
}

// By magnitude, an end of the spectrum that converges slowly may yet overtake the kth value.
bool other_end_may_overtake(const RitzEstimates& estimates) {
  const double value = estimates.values.back();
  const double residual = estimates.residuals.back();
  return value * estimates.values[0] < 0 && residual > estimates.goals.back() &&
         std::abs(value) + residual > std::abs(estimates.values[estimates.k - 1]);
}

// Where an eigenvalue has more copies than the block holds, unconverged new copies tie with the converged ones.
// Rounding would mix them in, adding about epsilon sqrt(norm / margin) to the residuals, so a new vector must win by a
// margin.
TieBreak break_ties(const RitzEstimates& estimates, std::int64_t last, Wanted wanted, double norm) {
  if (estimates.residuals.empty()) return {};
  const double value = estimates.values[estimates.k - 1];
  if (sort_key(estimates.values[last], wanted) - sort_key(value, wanted) >= 1e-13 * norm) return {};
  const double margin = norm * std::clamp(std::pow(1e-15 * norm / estimates.worst_residual(), 2), 1e-9, 1e-4);
  const auto block = static_cast<std::int64_t>(estimates.values.size());
  if (wanted == Wanted::kLargestMagnitude) return {block, std::max(0.5, 1 - (margin / std::abs(value))), 0};
  return {block, 1, sort_key(margin, wanted)};
}

// Stops the iteration once the worst residual no longer halves. Goals tighter than the tolerance get only a bounded
// effort.
class StagnationMonitor {
 public:
  void add_work(double work) { work_ += work; }

  bool should_stop(std::int64_t iteration, double worst_residual, bool converged) {
    if (worst_residual < best_ / 2 || iteration <= kMinIterations) {
      best_ = worst_residual;
      last_gain_ = iteration;
      work_to_gain_ = work_;
    }
    const std::int64_t idle = iteration - last_gain_;
    if (!converged) {
      work_to_converge_ = work_;
      return idle > 20 && work_ > 300 + (4 * work_to_gain_);
    }
    return idle > 2 + (last_gain_ / 4) || work_ > 30 + (3 * work_to_converge_);
  }

 private:
  double best_ = 0;
  std::int64_t last_gain_ = 0;
  double work_ = 0;
  double work_to_gain_ = 0;
  double work_to_converge_ = 0;
};

}  // namespace

bool suits_dense_solve(std::int64_t size, const EigenRequest& request) {
  const std::int64_t capacity = std::max(shape_for(request, true).capacity, shape_for(request, false).capacity);
  return size - request.locked.cols() <= std::max(kAlwaysDenseSize, capacity + (capacity / 2));
}

Eigenpairs solve_densely(const SymmetricOperator& matrix, const EigenRequest& request, Run& run) {
  const std::int64_t count = matrix.size() - request.locked.cols();
  Basis basis(matrix, request.locked, std::max(count, 2 * request.k), 0, run);
  if (request.locked.cols() > 0) {
    fill_start(basis.spare(count), request, run);
  } else {
    for (std::int64_t at = 0; at < count; ++at) basis.spare(count)(at, at) = 1;
  }
  basis.extend(count);
  const RitzPairs ritz(basis.projection(), request.wanted, run);
  const std::vector<double> residuals = basis.restart(ritz.restart(request.k, request.k, {}, run), request.k);
  const double norm = estimate_norm(ritz, request);
  return leading_pairs(basis, residuals, request.k, norm,
                       std::max(request.tol, guaranteed_residual_floor(matrix)) * norm);
}

Eigenpairs iterate(const SymmetricOperator& matrix, const EigenRequest& request, const Corrector& corrector, Run& run) {
  const auto [block, capacity] = shape_for(request, static_cast<bool>(corrector));
  const bool watches_both_ends = request.wanted == Wanted::kLargestMagnitude && !corrector;
  Basis basis(matrix, request.locked, capacity, std::min(request.tol * request.tol / 100, 1e-12), run);
  fill_start(basis.spare(block), request, run);
  basis.extend(block);

  RitzEstimates estimates;
  estimates.k = request.k;
  estimates.n_locked = request.locked.cols();
  estimates.vectors = basis.locked_and_leading(block);
  estimates.values.resize(block);
  StagnationMonitor stagnation;
  double norm = 0;
  // How far the Ritz values have reached on both sides of 0 at once. A corrector hides one side from them.
  double two_sided_extent = corrector ? HUGE_VAL : 0;
  bool is_reorthonormalized = true;
  bool has_broken_down = false;
  bool is_stopping = false;
  for (std::int64_t iteration = 0;;) {
    const TieBreak tie_break = break_ties(estimates, block - (watches_both_ends ? 2 : 1), request.wanted, norm);
    RitzPairs ritz(basis.projection(), request.wanted, run, tie_break);
    if (watches_both_ends) ritz.lead_with_both_ends(block - 1);
    norm = std::max(norm, estimate_norm(ritz, request));
    estimates.residuals = basis.restart(ritz.restart(capacity - block, block, estimates.active, run), block);
    for (std::int64_t pair = 0; pair < block; ++pair) estimates.values[pair] = basis.projection()(pair, pair);
    estimates.lowest = ritz.lowest();
    estimates.highest = ritz.highest();
    two_sided_extent = std::max(two_sided_extent, std::min(-ritz.lowest(), ritz.highest()));
    set_goals(estimates, request, norm, typical_residual_floor(matrix));
    estimates.active.clear();
    for (std::int64_t pair = 0; pair < block; ++pair) {
      const double goal = iteration < kMinIterations ? typical_residual_floor(matrix) * norm : estimates.goals[pair];
      if (estimates.residuals[pair] > goal) estimates.active.push_back(pair);
    }

    const double tolerance = std::max(request.tol, guaranteed_residual_floor(matrix)) * norm;
    const bool is_open = watches_both_ends && other_end_may_overtake(estimates);
    const double worst = std::max(estimates.worst_residual(), is_open ? estimates.residuals.back() : 0);
    const bool converged = worst <= tolerance;
    const bool has_work = is_open || (!estimates.active.empty() && estimates.active[0] < request.k);
    is_stopping = (is_stopping && converged) || !has_work || has_broken_down ||
                  iteration >= request.max_iter.value_or(INT64_MAX) ||
                  stagnation.should_stop(iteration, worst, converged);
    if (is_stopping && (is_reorthonormalized || tolerance > kRestartRounding * norm)) {
      Eigenpairs pairs = leading_pairs(basis, estimates.residuals, request.k, norm, tolerance);
      const double level = std::abs(pairs.values.back()) + tolerance;
      const bool ends_compete =
          request.wanted == Wanted::kLargestMagnitude && level > 0 && two_sided_extent > level / 2;
      pairs.converged = converged && !(ends_compete && misses_larger_value(matrix, basis.locked_and_leading(request.k),
                                                                           level, request.seed, run));
      pairs.n_iter = iteration;
      return pairs;
    }
    is_reorthonormalized = is_stopping || (!is_reorthonormalized && iteration % kReorthonormalizeInterval == 0);
    if (is_reorthonormalized) {
      basis.reorthonormalize();
      continue;
    }
    const auto count = static_cast<std::int64_t>(estimates.active.size());
    basis.select_spare(estimates.active);
    stagnation.add_work(1 + (corrector ? corrector(estimates, basis.spare(count)) : 0));
    has_broken_down = basis.extend(count) == 0;
    ++iteration;
  }
}

}  // namespace parlearn::detail::lanczos
