#include "linalg/cholesky.hpp"

#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

namespace parlearn::detail {
namespace {

// Several rows share the pivot row's loads, and do not wait for each other's additions.
constexpr std::int64_t kRowsAtOnce = 4;

// The products of rows from `top` with row `col`, over the columns before `col`.
std::array<double, kRowsAtOnce> known_parts(MatrixView<double> matrix, std::int64_t top, std::int64_t col) {
  using Pair = double __attribute__((vector_size(16)));
  const auto pair_at = [&](std::int64_t row, std::int64_t first) {
    Pair pair;
    std::memcpy(&pair, matrix.row(row) + first, sizeof pair);
    return pair;
  };
  Pair pairs[kRowsAtOnce] = {};
  for (std::int64_t first = 0; first + 1 < col; first += 2) {
    for (std::int64_t at = 0; at < kRowsAtOnce; ++at) pairs[at] += pair_at(col, first) * pair_at(top + at, first);
  }
  std::array<double, kRowsAtOnce> sums{};
  for (std::int64_t at = 0; at < kRowsAtOnce; ++at) {
    sums[at] = pairs[at][0] + pairs[at][1] + (col % 2 == 1 ? matrix(col, col - 1) * matrix(top + at, col - 1) : 0);
  }
  return sums;
}

// Overwrites the lower triangle with L, where matrix = L L'. The diagonal holds 1 / L_jj, or 0 where
// accepts(pivot, diagonal entry) is false, which drops unknown j from every later step.
template <class Accepts>
void factor_semidefinite(MatrixView<double> matrix, const Accepts& accepts) {
  const std::int64_t size = matrix.rows();
  for (std::int64_t col = 0; col < size; ++col) {
    const double* pivot_row = matrix.row(col);
    const auto known_part = [&](const double* other) {
      return std::inner_product(pivot_row, pivot_row + col, other, 0.0);
    };
    const double pivot = matrix(col, col) - known_part(pivot_row);
    const double inverse = accepts(pivot, matrix(col, col)) ? 1 / std::sqrt(pivot) : 0;
    matrix(col, col) = inverse;
    std::int64_t row = col + 1;
    for (; row + kRowsAtOnce <= size; row += kRowsAtOnce) {
      const std::array<double, kRowsAtOnce> known = known_parts(matrix, row, col);
      for (std::int64_t at = 0; at < kRowsAtOnce; ++at) {
        matrix(row + at, col) = (matrix(row + at, col) - known[at]) * inverse;
      }
    }
    for (; row < size; ++row) matrix(row, col) = (matrix(row, col) - known_part(matrix.row(row))) * inverse;
  }
}

}  // namespace

bool is_positive_definite(MatrixView<double> matrix) {
  bool definite = true;
  factor_semidefinite(matrix, [&](double pivot, double /*diagonal*/) { return definite = definite && pivot > 0; });
  return definite;
}

void solve_semidefinite(MatrixView<double> matrix, double* vector, double tolerance) {
  const std::int64_t size = matrix.rows();
  factor_semidefinite(matrix, [=](double pivot, double diagonal) { return pivot > tolerance * diagonal; });
  for (std::int64_t row = 0; row < size; ++row) {
    vector[row] = (vector[row] - std::inner_product(vector, vector + row, matrix.row(row), 0.0)) * matrix(row, row);
  }
  for (std::int64_t row = size - 1; row >= 0; --row) {
    vector[row] *= matrix(row, row);
    for (std::int64_t col = 0; col < row; ++col) vector[col] -= matrix(row, col) * vector[row];
  }
}

DenseMatrix<double> inverse_cholesky(MatrixView<double> gram, double shift, double min_pivot, Run& run) {
  const std::int64_t size = gram.rows();
  const DenseMatrix<double> factor(size, size);
  copy_matrix<double, double>(gram, factor);
  for (std::int64_t row = 0; row < size; ++row) factor(row, row) += shift;
  factor_semidefinite(factor, [&](double pivot, double /*diagonal*/) {
    run.check_interrupt();
    return pivot >= min_pivot;
  });
  DenseMatrix<double> inverse(size, size);
  for (std::int64_t row = 0; row < size; ++row) {
    run.check_interrupt();
    if (factor(row, row) == 0) continue;
    double* out = inverse.row(row);
    out[row] = factor(row, row);
    for (std::int64_t earlier = 0; earlier < row; ++earlier) {
      const double weight = factor(row, earlier) * out[row];
      for (std::int64_t col = 0; col <= earlier; ++col) out[col] -= weight * inverse(earlier, col);
    }
  }
  return inverse;
}

}  // namespace parlearn::detail
