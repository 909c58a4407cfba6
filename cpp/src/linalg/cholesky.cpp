#include "linalg/cholesky.hpp"

#include <cmath>
#include <numeric>

namespace parlearn::detail {

void solve_semidefinite(MatrixView<double> matrix, double* vector, double tolerance) {
  const std::int64_t size = matrix.rows();
  // matrix = L L'. The diagonal holds 1 / L_jj, so a 0 there drops unknown j from every later step.
  for (std::int64_t col = 0; col < size; ++col) {
    const double* pivot_row = matrix.row(col);
    const auto known_part = [&](const double* other) {
      return std::inner_product(pivot_row, pivot_row + col, other, 0.0);
    };
    const double pivot = matrix(col, col) - known_part(pivot_row);
    const double inverse = pivot > tolerance * matrix(col, col) ? 1 / std::sqrt(pivot) : 0;
    matrix(col, col) = inverse;
    for (std::int64_t row = col + 1; row < size; ++row) {
      matrix(row, col) = (matrix(row, col) - known_part(matrix.row(row))) * inverse;
    }
    vector[col] = (vector[col] - known_part(vector)) * inverse;
  }
  for (std::int64_t row = size - 1; row >= 0; --row) {
    vector[row] *= matrix(row, row);
    for (std::int64_t col = 0; col < row; ++col) vector[col] -= matrix(row, col) * vector[row];
  }
}

}  // namespace parlearn::detail
