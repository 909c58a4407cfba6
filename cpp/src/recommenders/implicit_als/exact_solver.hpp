#pragma once
#include <cstdint>
#include <vector>

#include "core/dense.hpp"
#include "core/memory.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Solves one row by Cholesky's method, in double, since confidences may differ by more than float32 can tell:
///   (G + penalty I + sum of (c - 1) h h') x = sum of c p h,   where G is the Gram matrix of the whole fixed side.
/// The sums run over the row's partners h: a user's items, or an item's users. AlsObjective defines c and p.
class ExactSolver {
 public:
  explicit ExactSolver(std::int64_t n_factors);

  /// Zeroes and returns the system's matrix. Before each solve, the caller sets its lower triangle to G + penalty I.
  MatrixView<double> start();

  /// `weights` are those of AlsObjective. Returns the row's part of the objective.
  double solve(const Matrix& factors, Span<const std::int32_t> partners, const float* weights, float* row);

  static double bytes(std::int64_t n_factors);

 private:
  std::int64_t size_;
  std::int64_t stride_;
  Buffer<double> system_;
  Buffer<double> block_;
  std::vector<double> rhs_;
  std::vector<double> solution_;
};

}  // namespace parlearn::detail
