#include "recommenders/factorization/row_solver.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/dense.hpp"
#include "kernels/dispatch.hpp"
#include "linalg/cholesky.hpp"

namespace parlearn::detail {

using kernels::kBlockWidth;

RowSolver::RowSolver(std::int64_t n_factors)
    : kernels_(kernels::active().factorization), n_factors_(n_factors), vectors_(3 * padded(n_factors)) {}

double RowSolver::fill_residuals(const kernels::RowProblem& problem, const float* row, float bias) {
  residuals_.resize(problem.count);
  return kernels_.residuals(problem, row, bias, residuals_.data());
}

double RowSolver::cholesky(const kernels::RowProblem& problem, const kernels::RowPenalty& penalty, float* row,
                           float& bias) {
  const double loss = fill_residuals(problem, row, bias);
  kernels::BlockSums sums;
  kernels_.block_sums(problem, 0, residuals_.data(), sums);

  // Solving for the move, not the row, lets each pass correct the rounding of the last.
  const std::int64_t size = n_factors_ + (penalty.has_bias ? 1 : 0);
  std::array<double, (kBlockWidth + 1) * (kBlockWidth + 1)> storage;
  std::array<double, kBlockWidth + 1> move;
  const MatrixView<double> system(storage.data(), size, size);
  for (std::int64_t factor = 0; factor < n_factors_; ++factor) {
    std::copy_n(sums.gram[factor], factor + 1, system.row(factor));
    system(factor, factor) += penalty.factors;
    move[factor] = sums.residual_dot[factor] - (double{penalty.factors} * row[factor]);
  }
  if (penalty.has_bias) {
    std::copy_n(sums.total, n_factors_, system.row(n_factors_));
    system(n_factors_, n_factors_) = static_cast<double>(problem.count) + penalty.bias;
    move[n_factors_] = std::accumulate(residuals_.begin(), residuals_.end(), 0.0) - (double{penalty.bias} * bias);
  }
  constexpr double kFloatRounding = 1e-5;
  solve_semidefinite(system, move.data(), kFloatRounding);
  for (std::int64_t factor = 0; factor < n_factors_; ++factor) row[factor] += static_cast<float>(move[factor]);
  if (penalty.has_bias) bias += static_cast<float>(move[n_factors_]);
  return loss;
}

double RowSolver::conjugate_gradient(const kernels::RowProblem& problem, const kernels::RowPenalty& penalty,
                                     kernels::RowCgOptions cg_options, float* row, float& bias) {
  return kernels_.conjugate_gradient(problem, penalty, cg_options, row, &bias, vectors_.data());
}

// CCD (Yu, Hsieh, Si and Dhillon, 2012), a cache line of coordinates at a time. Within a line the moves act on its
// Gram matrix instead of on the residuals: the same moves, with no strided access to the partners.
double RowSolver::coordinate_descent(const kernels::RowProblem& problem, const kernels::RowPenalty& penalty,
                                     bool nonnegative, float* row, float& bias) {
  const double loss = fill_residuals(problem, row, bias);
  if (penalty.has_bias) {
    const double residual_dot =
        std::accumulate(residuals_.begin(), residuals_.end(), 0.0) - (double{penalty.bias} * bias);
    const auto move = static_cast<float>(residual_dot / (static_cast<double>(problem.count) + penalty.bias));
    bias += move;
    for (float& residual : residuals_) residual -= move;
  }
  kernels::BlockSums sums;
  for (std::int64_t first = 0; first < n_factors_; first += kBlockWidth) {
    kernels_.block_sums(problem, first, residuals_.data(), sums);
    std::array<float, kBlockWidth> moves{};
    for (std::int64_t at = 0; at < std::min(kBlockWidth, n_factors_ - first); ++at) {
      float& value = row[first + at];
      const float square = sums.gram[at][at];
      const float curvature = square + penalty.factors;
      const float unconstrained = curvature > 0 ? (sums.residual_dot[at] + (value * square)) / curvature : 0;
      const float best = nonnegative ? std::max(unconstrained, 0.0F) : unconstrained;
      const float move = best - value;
      value = best;
      moves[at] = move;
      for (std::int64_t other = 0; other < kBlockWidth; ++other)
        sums.residual_dot[other] -= move * sums.gram[at][other];
    }
    if (first + kBlockWidth < n_factors_) kernels_.apply_block_move(problem, first, moves.data(), residuals_.data());
  }
  return loss;
}

}  // namespace parlearn::detail
