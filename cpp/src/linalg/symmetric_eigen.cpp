// After tridiagonal reduction, implicit QR steps find the values, and their Givens rotations are stored.
// Applied in reverse to a unit vector, and followed by the
// reduction's reflections, they give one eigenvector alone: so strips of vectors are independent, and stay in the
// cache.
#include "linalg/symmetric_eigen.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace parlearn::detail {

using kernels::kEigenStrip;

SymmetricEigensolver::SymmetricEigensolver(MatrixView<double> matrix, Run& run) {
  const std::int64_t size = matrix.rows();
  require_memory(3 * sizeof(double) * static_cast<double>(size) * static_cast<double>(size), "the dense eigensolver");
  const std::int64_t grain = grain_for(size);
  std::vector<double> largest((size / grain) + 1);
  run.for_ranges(size, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    double own = 0;
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t col = 0; col <= row; ++col) own = std::max(own, std::abs(matrix(row, col)));
    }
    largest[begin / grain] = own;
  });
  const double unit = std::exp2(std::logb(std::max(1e-300, *std::max_element(largest.begin(), largest.end()))));
  // An odd number of cache lines in a row keeps a column from falling into a few cache sets.
  const std::int64_t width = padded_cols<double>(size);
  DenseMatrix<double> scaled(width, width | kernels::kEigenLine);
  run.for_ranges(size, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      std::transform(matrix.row(row), matrix.row(row) + size, scaled.row(row),
                     [scale = 1 / unit](double entry) { return scale * entry; });
    }
  });
  Tridiagonal reduced = reduction_.emplace(std::move(scaled), size, run).tridiagonal();

  std::int64_t next = -1;
  diagonalize_tridiagonal(reduced, run, [&](std::int64_t at, double cosine, double sine) {
    if (at != next) {
      const std::size_t expected_size = sweeps_.empty() ? 0 : sweeps_.back().rotations.size();
      sweeps_.emplace_back(Sweep{at, {}}).rotations.reserve(expected_size);
    }
    sweeps_.back().rotations.push_back({cosine, sine});
    next = at + 1;
  });
  diagonal_indices_.resize(size);
  std::iota(diagonal_indices_.begin(), diagonal_indices_.end(), 0);
  std::stable_sort(diagonal_indices_.begin(), diagonal_indices_.end(),
                   [&](std::int64_t a, std::int64_t b) { return reduced.diagonal[a] > reduced.diagonal[b]; });
  for (const std::int64_t place : diagonal_indices_) values_.push_back(reduced.diagonal[place] * unit);
}

// Several sweeps move up a window of rows together, each a row behind the one before, so that the window stays in the
// first-level cache.
void SymmetricEigensolver::back_transform(double* strip, Run& run, int thread) const {
  constexpr std::int64_t kFusedSweeps = 24;
  constexpr std::int64_t kWindow = 64;
  const auto size = static_cast<std::int64_t>(values_.size());
  for (auto left = static_cast<std::int64_t>(sweeps_.size()); left > 0 && !run.stopping(thread); left -= kFusedSweeps) {
    for (std::int64_t bottom = size; bottom + kFusedSweeps > 0; bottom -= kWindow) {
      for (std::int64_t lag = 0; lag < std::min(left, kFusedSweeps); ++lag) {
        const Sweep& sweep = sweeps_[left - 1 - lag];
        const std::int64_t begin = std::max(sweep.first, bottom + lag - kWindow);
        const std::int64_t end =
            std::min(sweep.first + static_cast<std::int64_t>(sweep.rotations.size()), bottom + lag);
        if (begin >= end) continue;
        kernels::active().data->eigen.undo_rotations(&sweep.rotations[begin - sweep.first], end - begin,
                                                     strip + (begin * kEigenStrip));
      }
    }
  }
}

DenseMatrix<double> SymmetricEigensolver::leading_vectors(std::int64_t count, Run& run) const {
  const auto size = static_cast<std::int64_t>(values_.size());
  DenseMatrix<double> vectors(size, count);
  run.for_ranges(count, kEigenStrip, [&](std::int64_t begin, std::int64_t end, int thread) {
    const DenseMatrix<double> strip(size, kEigenStrip);
    for (std::int64_t col = begin; col < end; ++col) strip(diagonal_indices_[col], col - begin) = 1;
    back_transform(strip.data(), run, thread);
    reduction_->apply(columns_of<double>(strip, 0, end - begin), run, thread);
    copy_matrix<double, double>(strip, columns_of<double>(vectors, begin, end - begin));
  });
  return vectors;
}

std::vector<double> diagonalize(MatrixView<double> matrix, Run& run) {
  const std::int64_t size = matrix.rows();
  if (size == 0) return {};
  const SymmetricEigensolver solver(matrix, run);
  const DenseMatrix<double> vectors = solver.leading_vectors(size, run);
  for (std::int64_t row = 0; row < size; ++row) {
    for (std::int64_t col = 0; col < size; ++col) matrix(row, col) = vectors(col, row);
  }
  return solver.values();
}

}  // namespace parlearn::detail
