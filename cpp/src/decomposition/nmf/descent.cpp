#include "decomposition/nmf/descent.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "decomposition/nmf/half_step.hpp"

namespace parlearn::detail::nmf {
namespace {

// Extrapolation with restarts (Ang and Gillis, 2019): each factor is fitted to an extrapolation of the other's last
// result.
// The iterate is the extrapolated W with H's result, since the objective of that pair comes free.
template <class Real>
class Descent {
 public:
  Descent(const Problem& problem, Factors<Real>& factors, Workspace<Real>& workspace, Run& run)
      : problem_(problem), run_(run), iterate_(factors), other_(workspace[0]), spare_(workspace[1]) {
    for (Factors<Real>& room : workspace) {
      if (room[kW].rows() == 0) room = zero_factors<Real>(problem.entries, factors[kW].cols());
    }
    restart();
  }

  /// Returns false if even a step with no extrapolation gained nothing.
  bool iterate() {
    const bool is_plain = std::exchange(is_fresh_, false);
    const double sum_w = move(kW, is_plain ? 0 : momentum_).extrapolated;
    double squares_w = 0;
    for (std::int64_t at = 0; at < grams_[kW].rows(); ++at) squares_w += grams_[kW](at, at);
    const bool is_first = std::isinf(objective_);
    const double objective = (problem_.entries.totals().squares / 2) + move(kH, is_first ? 0 : momentum_).objective +
                             problem_.penalties[kW].of(sum_w, squares_w);
    if (objective < objective_) {
      objective_ = objective;
      momentum_ = std::min(max_momentum_, 1.05 * momentum_);
      max_momentum_ = std::min(1.0, 1.01 * max_momentum_);
      return true;
    }
    std::swap(iterate_, spare_);
    restart();
    max_momentum_ = momentum_;
    momentum_ /= 1.5;
    return !is_plain;
  }

  /// Alternation alone is slow to shift a component's scale from one side to the other.
  void balance() {
    const Balance balance = find_balance(iterate_[kW], iterate_[kH], problem_.penalties, run_);
    for (const Side side : {kW, kH}) {
      balance.apply(side, iterate_[side], run_);
      balance.apply(side, other_[side], run_);
      grams_[side] = gram_of(extrapolated(side), run_);
    }
    objective_ -= balance.saving;
  }

  [[nodiscard]] double objective() const { return std::max(objective_, 0.0); }
  [[nodiscard]] bool has_dead() const { return !dead_components(grams_[kW], grams_[kH], objective()).empty(); }

 private:
  [[nodiscard]] MatrixView<Real> extrapolated(Side side) const { return side == kW ? iterate_[kW] : other_[kH]; }

  void restart() {
    for (const Side side : {kW, kH}) {
      parallel_copy(iterate_[side], other_[side], run_);
      grams_[side] = gram_of(iterate_[side], run_);
    }
    is_fresh_ = true;
  }

  // The spare block takes the product, then the new iterate; after the swap it keeps the old one.
  UpdateSums move(Side side, double momentum) {
    const Side fixed_side = side == kW ? kH : kW;
    const DataMatrix& matrix = problem_.entries.matrix();
    const MatrixView<Real> spare = spare_[side];
    const MatrixView<Real> other = other_[side];
    FactorUpdate<Real> step{spare, extrapolated(side), other, other, spare, momentum};
    if (side == kW) {
      matrix.multiply<Real>(as_input(extrapolated(fixed_side)), spare, run_);
    } else {
      matrix.multiply_transposed<Real>(as_input(extrapolated(fixed_side)), spare, run_);
      step = {spare, other, iterate_[kH], spare, other, momentum};
    }
    const UpdateSums sums = solve(side, step, fixed_side);
    std::swap(iterate_[side], spare_[side]);
    grams_[side] = gram_of(extrapolated(side), run_);
    return sums;
  }

  UpdateSums solve(Side side, const FactorUpdate<Real>& step, Side fixed_side) {
    if constexpr (std::is_same_v<Real, double>) {
      if (problem_.entries.totals().has_missing) {
        return masked_hals_update(problem_, side, step, extrapolated(fixed_side), grams_[fixed_side], run_);
      }
    }
    return hals_update(problem_, side, step, grams_[side], grams_[fixed_side], run_);
  }

  const Problem& problem_;
  Run& run_;
  Factors<Real>& iterate_;
  Factors<Real>& other_;  // W's result, and the extrapolated H
  Factors<Real>& spare_;
  std::array<DenseMatrix<double>, 2> grams_;  // of the extrapolated factors
  double objective_ = std::numeric_limits<double>::infinity();
  double momentum_ = 0.5;
  double max_momentum_ = 1;
  bool is_fresh_ = true;
};

}  // namespace

template <class Real>
DescentResult descend(const Problem& problem, Factors<Real>& factors, const StopCriteria& limits,
                      Workspace<Real>& workspace, Run& run) {
  constexpr bool kIsFloat = std::is_same_v<Real, float>;
  const Totals& totals = problem.entries.totals();
  const double noise = std::numeric_limits<Real>::epsilon() * totals.squares;
  // An objective that tends to 0 keeps falling by a steady share, so a little of the entries' variance is added.
  const double floor = limits.tol * std::max(0.0, totals.squares - (totals.sum * totals.mean())) / 2;
  const bool balances = problem.penalties[kW].is_active() && problem.penalties[kH].is_active();

  Descent<Real> descent(problem, factors, workspace, run);
  std::array<double, kStoppingWindow> recent{};
  recent.fill(std::numeric_limits<double>::infinity());
  StopReason stop_reason = StopReason::kOutOfIterations;
  for (int done = 0; done < limits.max_iter && stop_reason == StopReason::kOutOfIterations; ++done) {
    const bool moves = descent.iterate();
    if (balances && done % kBalanceInterval == 0) descent.balance();
    const double objective = descent.objective();
    limits.on_iteration ? limits.on_iteration(objective) : run.check_interrupt();
    const double gain = std::exchange(recent[done % kStoppingWindow], objective) - objective;
    const double wanted = limits.tol / kStoppingWindow * (objective + floor);
    const bool is_flat = !moves || gain <= std::max(wanted, noise);
    if (kIsFloat && (is_flat ? wanted < noise : objective < 100 * noise)) {
      stop_reason = StopReason::kNeedsDouble;
    } else if (limits.stops_for_dead && descent.has_dead()) {
      stop_reason = StopReason::kDeadComponent;
    } else if (is_flat && limits.tol > 0) {
      stop_reason = StopReason::kConverged;
    }
  }
  return {descent.objective(), stop_reason};
}

template DescentResult descend(const Problem&, Factors<float>&, const StopCriteria&, Workspace<float>&, Run&);
template DescentResult descend(const Problem&, Factors<double>&, const StopCriteria&, Workspace<double>&, Run&);

}  // namespace parlearn::detail::nmf
