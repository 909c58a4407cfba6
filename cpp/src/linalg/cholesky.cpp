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

}  // namespace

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
    std::int64_t row = col + 1;
    for (; row + kRowsAtOnce <= size; row += kRowsAtOnce) {
      const std::array<double, kRowsAtOnce> known = known_parts(matrix, row, col);
      for (std::int64_t at = 0; at < kRowsAtOnce; ++at) {
        matrix(row + at, col) = (matrix(row + at, col) - known[at]) * inverse;
      }
    }
    for (; row < size; ++row) matrix(row, col) = (matrix(row, col) - known_part(matrix.row(row))) * inverse;
    vector[col] = (vector[col] - known_part(vector)) * inverse;
  }
  for (std::int64_t row = size - 1; row >= 0; --row) {
    vector[row] *= matrix(row, row);
    for (std::int64_t col = 0; col < row; ++col) vector[col] -= matrix(row, col) * vector[row];
  }
}

}  // namespace parlearn::detail
