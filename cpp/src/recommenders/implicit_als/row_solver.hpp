#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "core/dense.hpp"
#include "kernels/implicit_als_api.hpp"
#include "recommenders/implicit_als/exact_solver.hpp"
#include "recommenders/implicit_als/settings.hpp"

namespace parlearn::detail {

/// One thread's solver for rows, by conjugate gradients or Cholesky. The fixed side's factors, or `partners`, are in
/// their eigenbasis.
class alignas(64) ImplicitRowSolver {
 public:
  /// `eigenvalues` is a padded row.
  ImplicitRowSolver(const Matrix& partners, const std::vector<float>& eigenvalues, RowMethod method,
                    kernels::ImplicitCgOptions cg_options);

  /// Queues a row. Its part of the objective will be written to `loss`.
  void add(const kernels::ImplicitRow& row, double& loss);
  /// Improves the queued rows together.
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
