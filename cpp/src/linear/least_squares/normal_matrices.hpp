#pragma once
#include "linear/least_squares/problem.hpp"

namespace parlearn::detail::least_squares {

struct NormalMatrices {
  DenseMatrix<double> gram;  ///< In its top left corner, which is `size` square.
  std::int64_t size = 0;
  DenseMatrix<double> correlations;  ///< X'S^2 y, with a column for each target. Empty for the rows' Gram matrix.
  double null_shift = 0;             ///< See rows_gram.
};

/// X'S^2 X. A constant column gets an equation of its own, which gives it a coefficient of 0.
NormalMatrices columns_gram(const Problem& problem, GramPrecision precision, Run& run);

/// S X X'S. Centring makes S 1 a null vector, to which S y is orthogonal, so its eigenvalue is shifted to a typical
/// one, `null_shift`.
NormalMatrices rows_gram(const Problem& problem, GramPrecision precision, Run& run);

}  // namespace parlearn::detail::least_squares
