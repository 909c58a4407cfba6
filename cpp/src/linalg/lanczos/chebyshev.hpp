#pragma once
// Chebyshev's iteration for (A - value) z = residual. Then x - z is the filtered vector p(A) x / p(value) of Zhou and
// Saad (2007), but rounding errors are in proportion to z, so float arithmetic serves down to double's residuals.
#include <cstdint>
#include <vector>

#include "linalg/dense_matrix.hpp"
#include "linalg/lanczos/sparse_operator.hpp"
#include "linalg/lanczos/spectrum.hpp"

namespace parlearn::detail::lanczos {

/// One column's polynomial in M = row_scales (A - shift): 1 at 0, and as small as can be over `damped`.
struct Polynomial {
  double shift = 0;
  Interval damped;

  /// The logarithm of the damping that one more degree gives.
  [[nodiscard]] double rate() const;
};

struct ChebyshevPlan {
  std::vector<Polynomial> columns;
  std::vector<double> lengths;  ///< Of the columns.
  std::int64_t degree = 0;
  Span<const double> row_scales;  ///< Empty if all are 1.
  MatrixView<double> deflated;    ///< Vectors to project out, since they would grow fastest.
  std::int64_t period = 1;        ///< The number of steps between those projections.
};

template <class Real>
class ChebyshevIteration {
 public:
  /// `unit` is about the width of the spectrum. Dividing by it keeps any matrix within float's range.
  ChebyshevIteration(const SparseOperator& matrix, double unit, Run& run);

  /// Overwrites each residual with a multiple of its z. It stops short of the degree where z grows so much that
  /// precision would be lost, and returns the lowest degree reached.
  std::int64_t solve(const ChebyshevPlan& plan, MatrixView<double> residuals);

 private:
  void prepare(const ChebyshevPlan& plan);
  std::int64_t solve_panel(const ChebyshevPlan& plan, std::int64_t first, MatrixView<double> residuals);
  void deflate(MatrixView<Real> panel);

  const SparseOperator& matrix_;
  double unit_;
  Run& run_;
  Buffer<Real> values_;
  Buffer<Real> diagonal_;
  Buffer<Real> row_scales_;
  DenseMatrix<Real> residual_;
  DenseMatrix<Real> current_;
  DenseMatrix<Real> other_;
  DenseMatrix<Real> squares_;  // a row for each part of the matrix
  // Deflation subtracts removed_ (deflated_' z).
  DenseMatrix<Real> deflated_;
  DenseMatrix<Real> removed_;
};

}  // namespace parlearn::detail::lanczos
