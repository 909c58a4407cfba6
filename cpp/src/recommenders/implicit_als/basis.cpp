#include "recommenders/implicit_als/basis.hpp"

#include <algorithm>

#include "kernels/dispatch.hpp"
#include "linalg/symmetric_eigen.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kBlockRows = 96;
constexpr std::int64_t kMaxParts = 64;
constexpr std::int64_t kMaxPartialSums = 1 << 20;

// How many ranges of rows to sum separately, if each needs `sums` accumulators. It does not depend on the threads, so
// neither does the rounding.
std::int64_t count_parts(std::int64_t rows, std::int64_t sums) {
  const std::int64_t wanted = std::min(rows / (16 * kBlockRows), kMaxPartialSums / sums);
  return std::clamp<std::int64_t>(wanted, 1, kMaxParts);
}

// Adds up the parts' sums in a fixed order.
std::vector<double> merge(const Buffer<double>& partial, std::int64_t size) {
  std::vector<double> total(size);
  for (const double* part = partial.begin(); part < partial.end(); part += size) {
    for (std::int64_t at = 0; at < size; ++at) total[at] += part[at];
  }
  return total;
}

// factors = factors * right
void transform(MatrixView<float> factors, const Matrix& right, Run& run) {
  const std::int64_t stride = factors.stride();
  // About 2^23 multiply-adds for each task.
  const std::int64_t blocks = 1 + ((1 << 23) / (kBlockRows * stride * stride));
  run.for_ranges(factors.rows(), blocks * kBlockRows, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Matrix block(kBlockRows, stride);
    for (std::int64_t top = begin; top < end; top += kBlockRows) {
      const std::int64_t rows = std::min(kBlockRows, end - top);
      std::copy_n(factors.row(top), rows * stride, block.row(0));
      kernels::active().multiply({block.row(0), stride, 1, right.row(0), stride, factors.row(top), stride, rows, stride,
                                  factors.cols(), false});
    }
  });
}

}  // namespace

// A task computes kBlockRows rows of the Gram matrix from one range of the factors' rows. Each block of factors is
// summed in float32, and the blocks are added in double.
std::vector<double> gram_matrix(MatrixView<const float> factors, Run& run) {
  const std::int64_t size = factors.cols();
  const std::int64_t stride = factors.stride();
  const std::int64_t parts = count_parts(factors.rows(), size * size);
  const std::int64_t bands = (size + kBlockRows - 1) / kBlockRows;
  Buffer<double> partial(parts * size * size);
  run.for_each(parts * bands, [&](std::int64_t task, int thread) {
    const std::int64_t part = task / bands;
    const std::int64_t first = task % bands * kBlockRows;
    const std::int64_t height = std::min(kBlockRows, size - first);
    const std::int64_t end = factors.rows() * (part + 1) / parts;
    Matrix block(height, size);
    for (std::int64_t top = factors.rows() * part / parts; top < end && !run.stopping(thread); top += kBlockRows) {
      kernels::active().multiply({factors.row(top) + first, 1, stride, factors.row(top), stride, block.row(0), stride,
                                  height, stride, std::min(kBlockRows, end - top), false});
      for (std::int64_t row = 0; row < height; ++row) {
        double* sums = &partial[((part * size) + first + row) * size];
        const float* terms = block.row(row);
        for (std::int64_t col = 0; col < size; ++col) sums[col] += terms[col];
      }
    }
  });
  return merge(partial, size * size);
}

std::vector<double> weighted_squared_norms(MatrixView<float> factors, const Buffer<float>& weights, Run& run) {
  const std::int64_t size = factors.stride();
  const std::int64_t parts = count_parts(factors.rows(), size);
  Buffer<double> partial(parts * size);
  run.for_each(parts, [&](std::int64_t part, int /*thread*/) {
    double* sums = &partial[part * size];
    const std::int64_t end = factors.rows() * (part + 1) / parts;
    for (std::int64_t index = factors.rows() * part / parts; index < end; ++index) {
      const float* row = factors.row(index);
      const float weight = weights[index];
      for (std::int64_t col = 0; col < size; ++col) sums[col] += weight * row[col] * row[col];
    }
  });
  std::vector<double> squares = merge(partial, size);
  squares.resize(factors.cols());
  run.ranks().sum(squares.data(), factors.cols());
  return squares;
}

std::vector<double> to_eigenbasis(MatrixView<float> fixed, MatrixView<float> moving, const std::vector<double>& scales,
                                  Run& run) {
  const std::int64_t size = fixed.cols();
  std::vector<double> storage = gram_matrix({fixed.data(), fixed.rows(), size, fixed.stride()}, run);
  run.ranks().sum(storage.data(), size * size);
  const MatrixView<double> matrix(storage.data(), size, size);
  for (std::int64_t row = 0; row < size; ++row) {
    for (std::int64_t col = 0; col < size; ++col) matrix(row, col) *= scales[row] * scales[col];
  }
  // One rank chooses the basis for all, since another processor's rounding could give other eigenvectors.
  std::vector<double> eigenvalues = run.ranks().rank() == 0 ? diagonalize(matrix, run) : std::vector<double>(size);
  run.ranks().broadcast(eigenvalues.data(), size);
  run.ranks().broadcast(storage.data(), size * size);

  Matrix right(size, size);
  for (const MatrixView<float>* side : {&moving, &fixed}) {
    for (std::int64_t row = 0; row < size; ++row) {
      const double scale = side == &fixed ? scales[row] : 1 / scales[row];
      for (std::int64_t col = 0; col < size; ++col) right.row(row)[col] = static_cast<float>(scale * matrix(col, row));
    }
    transform(*side, right, run);
  }
  return eigenvalues;
}

double basis_bytes(std::int64_t n_factors, int threads) {
  const double size = static_cast<double>(n_factors) + kRowPadding;
  return (16 * size * size) + (8 * std::min<double>(kMaxPartialSums, kMaxParts * size * size)) +
         (4 * size * kBlockRows * threads);
}

}  // namespace parlearn::detail
