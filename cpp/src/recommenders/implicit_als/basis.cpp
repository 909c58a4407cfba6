#include "recommenders/implicit_als/basis.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "kernels/dispatch.hpp"
#include "linalg/cholesky.hpp"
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

void scale_columns(MatrixView<float> factors, const std::vector<float>& scales, Run& run) {
  run.for_ranges(factors.rows(), grain_for(factors.stride()),
                 [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                   for (std::int64_t index = begin; index < end; ++index) {
                     float* row = factors.row(index);
                     std::transform(scales.begin(), scales.end(), row, row, std::multiplies<>());
                   }
                 });
}

// Whether tolerance (D + penalty) - E and tolerance (D + penalty) + E are both positive definite.
bool is_nearly_diagonal(const std::vector<double>& gram, const std::vector<double>& scales, double tolerance,
                        double penalty, Run& run) {
  const auto size = static_cast<std::int64_t>(scales.size());
  const double failures = run.sum(2, [&](std::int64_t task, int /*thread*/) {
    std::vector<double> storage = gram;
    const MatrixView<double> matrix(storage.data(), size, size);
    for (std::int64_t at = 0; at < size; ++at) {
      matrix(at, at) = tolerance * (matrix(at, at) + (penalty / (scales[at] * scales[at])));
      if (task == 1) std::transform(matrix.row(at), matrix.row(at) + at, matrix.row(at), std::negate<>());
    }
    return is_positive_definite(matrix) ? 0.0 : 1.0;
  });
  return !run.ranks().any(failures > 0);
}

}  // namespace

// A task computes kBlockRows rows of the lower triangle from one range of the factors' rows. Each block of factors is
// summed in float32, and the blocks are added in double.
std::vector<double> gram_matrix(MatrixView<const float> factors, Run& run) {
  constexpr std::int64_t kStripRows = 12;  // two of the product's register tiles
  const std::int64_t size = factors.cols();
  const std::int64_t parts = count_parts(factors.rows(), size * size);
  const std::int64_t bands = (size + kBlockRows - 1) / kBlockRows;
  Buffer<double> partial(parts * size * size);
  run.for_each(parts * bands, [&](std::int64_t task, int thread) {
    const std::int64_t part = task / bands;
    const std::int64_t band_begin = task % bands * kBlockRows;
    const std::int64_t band_end = std::min(band_begin + kBlockRows, size);
    const std::int64_t end = factors.rows() * (part + 1) / parts;
    // An odd number of cache lines in a row keeps a column from falling into a few cache sets.
    Matrix block(kBlockRows, padded(band_end) | kRowPadding);
    Matrix strip(kStripRows, band_end);
    for (std::int64_t top = factors.rows() * part / parts; top < end && !run.stopping(thread); top += kBlockRows) {
      const std::int64_t depth = std::min(kBlockRows, end - top);
      for (std::int64_t row = 0; row < depth; ++row) std::copy_n(factors.row(top + row), band_end, block.row(row));
      for (std::int64_t first = band_begin; first < band_end; first += kStripRows) {
        const std::int64_t height = std::min(kStripRows, band_end - first);
        kernels::active().multiply({block.row(0) + first, 1, block.stride(), block.row(0), block.stride(), strip.row(0),
                                    strip.stride(), height, padded(first + height), depth, false});
        for (std::int64_t row = 0; row < height; ++row) {
          double* sums = &partial[((part * size) + first + row) * size];
          const float* terms = strip.row(row);
          for (std::int64_t col = 0; col < first + height; ++col) sums[col] += terms[col];
        }
      }
    }
  });
  std::vector<double> gram = merge(partial, size * size);
  for (std::int64_t row = 0; row < size; ++row) {
    for (std::int64_t col = 0; col < row; ++col) gram[(col * size) + row] = gram[(row * size) + col];
  }
  return gram;
}

std::vector<double> total_gram_matrix(MatrixView<float> factors, Run& run) {
  std::vector<double> gram = gram_matrix({factors.data(), factors.rows(), factors.cols(), factors.stride()}, run);
  run.ranks().sum(gram.data(), factors.cols() * factors.cols());
  return gram;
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

std::vector<double> to_eigenbasis(MatrixView<float> fixed, MatrixView<float> moving, std::vector<double> gram,
                                  const std::vector<double>& scales, Run& run) {
  const std::int64_t size = fixed.cols();
  const MatrixView<double> matrix(gram.data(), size, size);
  for (std::int64_t row = 0; row < size; ++row) {
    for (std::int64_t col = 0; col < size; ++col) matrix(row, col) *= scales[row] * scales[col];
  }
  // One rank chooses the basis for all, since another processor's rounding could give other eigenvectors.
  std::vector<double> eigenvalues = run.ranks().rank() == 0 ? diagonalize(matrix, run) : std::vector<double>(size);
  run.ranks().broadcast(eigenvalues.data(), size);
  run.ranks().broadcast(gram.data(), size * size);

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

SplitGram to_near_eigenbasis(MatrixView<float> fixed, MatrixView<float> moving, std::vector<double> gram,
                             const std::vector<double>& scales, double tolerance, double penalty, Run& run) {
  const std::int64_t size = fixed.cols();
  SplitGram split{std::vector<float>(fixed.stride()), {}};
  if (tolerance == 0 || !is_nearly_diagonal(gram, scales, tolerance, penalty, run)) {
    const std::vector<double> eigenvalues = to_eigenbasis(fixed, moving, std::move(gram), scales, run);
    std::copy(eigenvalues.begin(), eigenvalues.end(), split.diagonal.begin());
    return split;
  }
  std::vector<float> multipliers(scales.begin(), scales.end());
  split.off_diagonal = Matrix(size, size);
  for (std::int64_t row = 0; row < size; ++row) {
    float* entries = split.off_diagonal.row(row);
    for (std::int64_t col = 0; col < size; ++col) {
      entries[col] = static_cast<float>(double{multipliers[row]} * multipliers[col] * gram[(row * size) + col]);
    }
    split.diagonal[row] = std::exchange(entries[row], 0.0F);
  }
  if (std::any_of(scales.begin(), scales.end(), [](double scale) { return scale != 1; })) {
    scale_columns(fixed, multipliers, run);
    for (float& multiplier : multipliers) multiplier = 1 / multiplier;
    scale_columns(moving, multipliers, run);
  }
  return split;
}

double basis_bytes(std::int64_t n_factors, int threads) {
  const double size = static_cast<double>(n_factors) + kRowPadding;
  return (32 * size * size) + (8 * std::min<double>(kMaxPartialSums, kMaxParts * size * size)) +
         (5 * size * kBlockRows * threads);
}

}  // namespace parlearn::detail
