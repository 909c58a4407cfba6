#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "core/dense.hpp"
#include "kernels/implicit_als_api.hpp"
#include "recommenders/implicit_als/exact_solver.hpp"
#include "recommenders/implicit_als/settings.hpp"

namespace parlearn::detail {

/// One thread's solver for rows, by conjugate gradients or Cholesky. `partners` holds the fixed side's factors, in the
/// eigenbasis of their Gram matrix.
class alignas(64) ImplicitRowSolver {
 public:
  /// `eigenvalues` are the Gram matrix's, padded with zeros to the stride of `partners`.
  ImplicitRowSolver(const Matrix& partners, const std::vector<float>& eigenvalues, RowMethod method,
                    kernels::ImplicitCgOptions cg_options);

  /// Solves a row at once by Cholesky, or queues it for conjugate gradients. Its term of the objective is in `loss`
  /// after flush().
  void add(const kernels::ImplicitRow& row, double& loss);
  /// Runs conjugate gradients on the queued rows, as one batch.
  void flush();

 private:
  const kernels::ImplicitAlsKernels& kernels_;
  const Matrix& partners_;
  kernels::ImplicitPartners side_;
  kernels::ImplicitCgOptions cg_options_;
  std::optional<ExactSolver> exact_;
  std::vector<kernels::ImplicitRow> rows_;
  std::vector<double*> losses_;
  Matrix scratch_;
};

}  // namespace parlearn::detail
