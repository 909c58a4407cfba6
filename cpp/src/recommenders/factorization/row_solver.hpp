#pragma once
#include <cstdint>
#include <vector>

#include "core/memory.hpp"
#include "kernels/factorization_api.hpp"

namespace parlearn::detail {

/// Improves one row's factors and bias with the other side fixed. It owns scratch, so each thread needs its own.
/// Every method returns the row's squared error before the move.
class alignas(64) RowSolver {
 public:
  explicit RowSolver(std::int64_t n_factors);

  /// The exact minimiser, for at most kernels::kBlockWidth factors.
  double cholesky(const kernels::RowProblem& problem, const kernels::RowPenalty& penalty, float* row, float& bias);

  double conjugate_gradient(const kernels::RowProblem& problem, const kernels::RowPenalty& penalty,
                            kernels::RowCgOptions cg_options, float* row, float& bias);

  /// One cycle of exact coordinate moves, which under `nonnegative` stop at 0.
  double coordinate_descent(const kernels::RowProblem& problem, const kernels::RowPenalty& penalty, bool nonnegative,
                            float* row, float& bias);

 private:
  double fill_residuals(const kernels::RowProblem& problem, const float* row, float bias);

  const kernels::FactorizationKernels& kernels_;
  std::int64_t n_factors_;
  Buffer<float> vectors_;
  std::vector<float> residuals_;
};

}  // namespace parlearn::detail
