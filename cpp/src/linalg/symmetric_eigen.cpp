// Householder's reduction, then implicit QR steps (Golub and Van Loan, Matrix Computations, section 8.3).
#include "linalg/symmetric_eigen.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/tridiagonal.hpp"

namespace parlearn::detail {
namespace {

// out = the block of the matrix from (first, first) on, transposed, times `vector`.
void multiply_block(MatrixView<double> matrix, std::int64_t first, const double* vector, std::vector<double>& out) {
  std::fill(out.begin(), out.end(), 0.0);
  for (std::int64_t row = first; row < matrix.rows(); ++row) {
    const double* entries = matrix.row(row);
    const double weight = vector[row];
    for (std::int64_t col = first; col < matrix.rows(); ++col) out[col] += weight * entries[col];
  }
}

// Step i reflects by I - v v', and leaves v in row i, right of the diagonal.
Tridiagonal reduce(MatrixView<double> matrix, Run& run) {
  const std::int64_t size = matrix.rows();
  Tridiagonal result{std::vector<double>(size), std::vector<double>(size)};
  std::vector<double> image(size);
  for (std::int64_t step = 0; step < size; ++step) {
    run.check_interrupt();
    const std::int64_t first = step + 1;
    double* mirror = matrix.row(step);
    result.diagonal[step] = mirror[step];
    const double square = std::inner_product(mirror + first, mirror + size, mirror + first, 0.0);
    if (square < 1e-200) {
      std::fill(mirror + first, mirror + size, 0.0);
      continue;
    }
    const double length = std::copysign(std::sqrt(square), mirror[first]);
    result.beside[step] = -length;
    mirror[first] += length;
    const double scale = 1 / std::sqrt(length * mirror[first]);
    for (std::int64_t col = first; col < size; ++col) mirror[col] *= scale;

    // A -= v w' + w v', where w = A v - (v'A v / 2) v.
    multiply_block(matrix, first, mirror, image);
    const double half = std::inner_product(mirror + first, mirror + size, image.data() + first, 0.0) / 2;
    for (std::int64_t col = first; col < size; ++col) image[col] -= half * mirror[col];
    for (std::int64_t row = first; row < size; ++row) {
      double* entries = matrix.row(row);
      const double v = mirror[row];
      const double w = image[row];
      for (std::int64_t col = first; col < size; ++col) entries[col] -= (v * image[col]) + (w * mirror[col]);
    }
  }
  return result;
}

// Replaces the stored reflections by their product, with a basis vector in each row.
void form_basis(MatrixView<double> matrix, Run& run) {
  const std::int64_t size = matrix.rows();
  std::vector<double> image(size);
  for (std::int64_t step = size - 1; step >= 0; --step) {
    run.check_interrupt();
    double* mirror = matrix.row(step);
    multiply_block(matrix, step + 1, mirror, image);
    for (std::int64_t row = step + 1; row < size; ++row) {
      double* entries = matrix.row(row);
      const double weight = mirror[row];
      for (std::int64_t col = step + 1; col < size; ++col) entries[col] -= weight * image[col];
    }
    std::fill_n(mirror, size, 0.0);
    mirror[step] = 1;
  }
  for (std::int64_t row = 0; row < size; ++row) {
    for (std::int64_t col = 0; col < row; ++col) std::swap(matrix(row, col), matrix(col, row));
  }
}

}  // namespace

std::vector<double> diagonalize(MatrixView<double> matrix, Run& run) {
  Tridiagonal reduced = reduce(matrix, run);
  form_basis(matrix, run);
  diagonalize_tridiagonal(reduced, run, [matrix](std::int64_t at, double cosine, double sine) {
    double* upper = matrix.row(at);
    double* lower = matrix.row(at + 1);
    for (std::int64_t col = 0; col < matrix.cols(); ++col) {
      const double old = upper[col];
      upper[col] = (cosine * old) + (sine * lower[col]);
      lower[col] = (cosine * lower[col]) - (sine * old);
    }
  });
  return reduced.diagonal;
}

}  // namespace parlearn::detail
