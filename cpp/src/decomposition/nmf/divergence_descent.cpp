#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/feature_rows.hpp"
#include "decomposition/nmf/descent.hpp"
#include "decomposition/nmf/divergence_gradient.hpp"

namespace parlearn::detail::nmf {
namespace {

// A multiplicative update cannot leave 0, so factors stay above this.
double lower_bound_of(const DivergenceProblem& problem) {
  const Totals& totals = problem.totals;
  return 1e-8 * (problem.beta <= 0 ? totals.least : totals.mean()) / std::sqrt(totals.mean());
}

// The size of the terms that cancel in the divergence.
double magnitude_of(const DivergenceProblem& problem) {
  return problem.totals.observed * std::pow(problem.totals.mean(), problem.beta);
}

// Extrapolation with restarts, as in descent.cpp. The objective comes free at the two extrapolated points. H's update
// from there can only lower it, so the iterate is the extrapolated W with H's result.
template <class Real>
class MultiplicativeDescent {
 public:
  MultiplicativeDescent(const DivergenceProblem& problem, const Factors<double>& start, Run& run)
      : problem_(problem),
        run_(run),
        gradient_(problem, run),
        iterate_(copy_as<Real>(start, run)),
        floors_(iterate_[kW].stride()) {
    std::fill_n(floors_.begin(), iterate_[kW].cols(), static_cast<Real>(lower_bound_of(problem)));
    for (const DenseMatrix<Real>& factor : iterate_) {
      for (std::int64_t row = 0; row < factor.rows(); ++row) {
        for (std::int64_t at = 0; at < factor.cols(); ++at) factor(row, at) = std::max(factor(row, at), floors_[at]);
      }
    }
    restart();
  }

  /// Returns false if even a step with no extrapolation gained nothing.
  bool iterate(bool balances) {
    const bool is_plain = std::exchange(is_fresh_, false);
    const double momentum = is_plain ? 0 : std::min(0.95, steps_ / (steps_ + 3));  // Nesterov's, with a cap
    move(kW, momentum);
    if (balances) {
      const Balance balance = find_balance<Real>(extrapolated_[kW], extrapolated_[kH], problem_.penalties, run_);
      for (const Side side : {kW, kH}) {
        balance.apply<Real>(side, extrapolated_[side], run_);
        balance.apply<Real>(side, results_[side], run_);
      }
    }
    const double penalties = penalty(kW) + penalty(kH);
    const double objective = penalties + move(kH, momentum);
    if (objective < objective_) {
      objective_ = objective;
      ++steps_;
      parallel_copy(extrapolated_[kW], iterate_[kW], run_);
      parallel_copy(results_[kH], iterate_[kH], run_);
      return true;
    }
    steps_ /= 2;
    restart();
    return !is_plain;
  }

  [[nodiscard]] double objective() const { return std::max(objective_, 0.0); }
  [[nodiscard]] Factors<double> factors() const { return copy_as<double>(iterate_, run_); }

 private:
  void restart() {
    extrapolated_ = copy_as<Real>(iterate_, run_);
    results_ = copy_as<Real>(iterate_, run_);
    is_fresh_ = true;
  }

  [[nodiscard]] double penalty(Side side) const {
    if (!problem_.penalties[side].is_active()) return 0;
    const std::vector<double> sums = column_sums<Real>(extrapolated_[side], run_);
    const auto squares = sums.begin() + extrapolated_[side].cols();
    return problem_.penalties[side].of(std::accumulate(sums.begin(), squares, 0.0),
                                       std::accumulate(squares, sums.end(), 0.0));
  }

  double move(Side side, double momentum) {
    const Penalty on_side = problem_.penalties[side];
    const kernels::MultiplicativeRule<Real> rule{extrapolated_[side].stride(),
                                                 floors_.data(),
                                                 static_cast<Real>(on_side.l1),
                                                 static_cast<Real>(on_side.l2),
                                                 static_cast<Real>(update_exponent(problem_.beta)),
                                                 static_cast<Real>(momentum)};
    const auto update = divergence_kernels<Real>().update;
    return gradient_.for_each_line(
        side, extrapolated_, [&](std::int64_t line, const Real* negative, const Real* positive) {
          update(rule, negative, positive, extrapolated_[side].row(line), results_[side].row(line));
        });
  }

  const DivergenceProblem& problem_;
  Run& run_;
  DivergenceGradient<Real> gradient_;
  Factors<Real> iterate_;
  Factors<Real> extrapolated_;
  Factors<Real> results_;
  std::vector<Real> floors_;
  double objective_ = std::numeric_limits<double>::infinity();
  double steps_ = 0;
  bool is_fresh_ = true;
};

// Returns true if it converged. In float it also ends, with iterations left, once rounding hides the progress.
template <class Real>
bool descend_in(const DivergenceProblem& problem, Factors<double>& factors, int& iterations_left, double tol,
                const std::function<void(double)>& on_iteration, Run& run) {
  const double noise = std::numeric_limits<Real>::epsilon() * magnitude_of(problem);
  // An objective that tends to 0 keeps falling by a steady share, so a little of the entries' size is added.
  const double floor = tol * tol * magnitude_of(problem);
  const bool balances = problem.penalties[kW].is_active() && problem.penalties[kH].is_active();
  MultiplicativeDescent<Real> descent(problem, std::exchange(factors, {}), run);
  std::array<double, kStoppingWindow> recent{};
  recent.fill(std::numeric_limits<double>::infinity());
  bool has_converged = false;
  for (int done = 0; iterations_left > 0 && !has_converged; ++done) {
    const bool moves = descent.iterate(balances && done % kBalanceInterval == 0);
    const double objective = descent.objective();
    --iterations_left;
    on_iteration(objective);
    const double gain = std::exchange(recent[done % kStoppingWindow], objective) - objective;
    const double wanted = kStoppingWindow * tol * (objective + floor);
    const bool is_flat = !moves || gain <= std::max(wanted, noise);
    if (std::is_same_v<Real, float> && (!moves || (is_flat && wanted < noise) || objective < 100 * noise)) break;
    has_converged = is_flat && tol > 0;
  }
  factors = descent.factors();
  return has_converged;
}

// Is there enough work, with no power of an entry or an estimate near the ends of float's range?
bool powers_suit_float(const DivergenceProblem& problem, std::int64_t size) {
  constexpr double kMinFloatWork = 1e5;
  const Totals& totals = problem.totals;
  const double least = problem.beta <= 0 ? totals.least : totals.mean();
  const double decades = std::max(std::log10(totals.largest), -std::log10(least));
  const auto is_mild = [](Penalty penalty) { return penalty.l1 + penalty.l2 < 1e12; };
  return totals.nonzeros * static_cast<double>(size) > kMinFloatWork &&
         decades * std::max({1.0, problem.beta, 1 - problem.beta}) < 15 && problem.beta >= -1 && problem.beta <= 4 &&
         // Near 0 and 1, the general formula divides its rounding errors by beta (beta - 1).
         (problem.beta == 0 || problem.beta == 1 || std::abs(problem.beta * (problem.beta - 1)) > 0.05) &&
         std::all_of(problem.penalties.begin(), problem.penalties.end(), is_mild);
}

// Entries at the lower bound are set to 0. But a column with a nonzero keeps an estimate, without which it may cost
// infinity.
void zero_entries_at_bound(const DivergenceProblem& problem, const DenseMatrix<double>& h) {
  const auto rests = [bound = 2 * lower_bound_of(problem)](double value) { return value <= bound; };
  std::vector<char> needs_estimate(h.rows());
  RowReader reader(problem.matrix);
  for (std::int64_t row = 0; problem.beta <= 1 && row < problem.matrix.rows(); ++row) {
    reader.for_each(row, [&](std::int64_t col, double value) { needs_estimate[col] |= static_cast<char>(value > 0); });
  }
  for (std::int64_t col = 0; col < h.rows(); ++col) {
    double* values = h.row(col);
    if (needs_estimate[col] != 0 && std::all_of(values, values + h.cols(), rests)) continue;
    std::replace_if(values, values + h.cols(), rests, 0);
  }
}

}  // namespace

bool descend_divergence(const DivergenceProblem& problem, Factors<double>& factors, int max_iter, double tol,
                        const std::function<void(double)>& on_iteration, Run& run) {
  const std::int64_t size = factors[kW].cols();
  if (problem.totals.largest == 0) {
    factors[kH] = DenseMatrix<double>(factors[kH].rows(), size);
    return true;
  }
  const auto fits_float = [&](const DenseMatrix<double>& factor) {
    const std::vector<double> sums = column_sums<double>(factor, run);
    return *std::max_element(sums.begin(), sums.end()) < 1e20;
  };
  bool has_converged = powers_suit_float(problem, size) && fits_float(factors[kW]) && fits_float(factors[kH]) &&
                       descend_in<float>(problem, factors, max_iter, tol, on_iteration, run);
  if (!has_converged && max_iter > 0) {
    has_converged = descend_in<double>(problem, factors, max_iter, tol, on_iteration, run);
  }
  zero_entries_at_bound(problem, factors[kH]);
  return has_converged;
}

}  // namespace parlearn::detail::nmf
