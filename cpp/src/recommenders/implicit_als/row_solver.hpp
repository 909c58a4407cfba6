#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "core/dense.hpp"
#include "kernels/implicit_als_api.hpp"
#include "recommenders/implicit_als/basis.hpp"
#include "recommenders/implicit_als/exact_solver.hpp"
#include "recommenders/implicit_als/settings.hpp"

namespace parlearn::detail {

/// One thread's solver for rows, by conjugate gradients or Cholesky. `partners` holds the fixed side's factors, and
/// `gram` their Gram matrix D + E. For Cholesky, E must be 0. Conjugate gradients take x' E x as linear around the
/// row's start, which costs one product with E however many steps follow.
class alignas(64) ImplicitRowSolver {
 public:
  ImplicitRowSolver(const Matrix& partners, const SplitGram& gram, RowMethod method,
                    kernels::ImplicitCgOptions cg_options);

  /// Solves a row at once by Cholesky, or queues it for conjugate gradients. Its term of the objective, less x' E x, is
  /// in `loss` after flush().
  void add(const kernels::ImplicitRow& row, double& loss);
  [[nodiscard]] std::int64_t n_queued() const { return static_cast<std::int64_t>(rows_.size()); }
  /// Runs conjugate gradients on the queued rows, as one batch or one by one.
  void flush(bool batched);

 private:
  void set_linear_terms();

  const kernels::ImplicitAlsKernels& kernels_;
  const Matrix& partners_;
  const Matrix& off_diagonal_;
  kernels::ImplicitPartners side_;
  kernels::ImplicitCgOptions cg_options_;
  std::optional<ExactSolver> exact_;
  std::vector<kernels::ImplicitRow> rows_;
  std::vector<double*> losses_;
  Matrix scratch_;
  Matrix starts_;
  Matrix linear_terms_;
};

}  // namespace parlearn::detail
