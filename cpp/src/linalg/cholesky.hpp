#pragma once
// Serial Cholesky factorisation of small semidefinite matrices. For large ones, see blocked_cholesky.hpp.
#include "linalg/dense_matrix.hpp"

namespace parlearn::detail {

/// Overwrites `vector` with a solution of matrix x = vector, reading and overwriting the matrix's lower triangle.
/// An unknown whose pivot is below `tolerance` times its diagonal entry depends on the earlier ones, and is set to 0.
void solve_semidefinite(MatrixView<double> matrix, double* vector, double tolerance);

/// Reads and overwrites the lower triangle.
bool is_positive_definite(MatrixView<double> matrix);

/// The inverse of L, where L L' = gram + shift I, from the lower triangle. Its rows combine vectors into orthonormal
/// ones. A vector whose pivot is below `min_pivot` depends on the earlier ones, and gets a row and column of zeros.
DenseMatrix<double> inverse_cholesky(MatrixView<double> gram, double shift, double min_pivot, Run& run);

}  // namespace parlearn::detail
