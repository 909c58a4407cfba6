#pragma once
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Overwrites `vector` with a solution of matrix x = vector, reading and overwriting the matrix's lower triangle.
/// An unknown whose pivot is below `tolerance` times its diagonal entry depends on the earlier ones, and is set to 0.
void solve_semidefinite(MatrixView<double> matrix, double* vector, double tolerance);

}  // namespace parlearn::detail
