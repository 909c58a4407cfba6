// The sweep operator (Goodnight, 1979), a band of tiles at a time. With the pivot tile A_kk = L L' and W = L^-1 A_k:,
//   A_ij -= W_i' W_j,   A_kj = L^-T W_j,   A_kk = -L^-T L^-1.
// Sweeping every band leaves -A^-1. It costs what inverting a Cholesky factor does, but every step updates the whole
// triangle, so the threads have as much to share at the end as at the start.
#include "linalg/symmetric_inverse.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/dense.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/krylov_api.hpp"
#include "support/flush_denormals.hpp"
#include "support/prefetch.hpp"

namespace parlearn::detail {
namespace {

// The product's register tile divides a strip by a panel, and those divide a tile.
constexpr std::int64_t kSweepStrip = 6;
constexpr std::int64_t kSweepPanel = 64;
constexpr std::int64_t kSweepTile = 192;
constexpr std::int64_t kSweepArea = kSweepTile * kSweepTile;
constexpr std::int64_t kPivotStride = (2 * kSweepTile) + 16;

void sweep_product(const kernels::ProductOf<float>& product) { kernels::active().multiply(product); }
void sweep_product(const kernels::ProductOf<double>& product) { kernels::active().krylov->doubles.multiply(product); }

// to(col, row) = sign * from(row, col), in squares that stay in the first-level cache.
template <class Real>
void copy_transposed(MatrixView<Real> from, Real sign, Real* to, std::int64_t stride) {
  constexpr std::int64_t kSide = 8;
  for (std::int64_t top = 0; top < from.rows(); top += kSide) {
    const std::int64_t bottom = std::min(from.rows(), top + kSide);
    for (std::int64_t col = 0; col < from.cols(); ++col) {
      for (std::int64_t row = top; row < bottom; ++row) to[(col * stride) + row] = sign * from(row, col);
    }
  }
}

}  // namespace

template <class Real>
std::int64_t SymmetricInverse<Real>::size_of(std::int64_t tile) const {
  return std::min(kSweepTile, matrix_.rows() - (tile * kSweepTile));
}

// Row operations that take [A_kk, I] to [L', L^-1]. Row r is not zero only from column r to column kSweepTile + r.
template <class Real>
bool SymmetricInverse<Real>::factor_pivot(std::int64_t band) {
  const std::int64_t size = size_of(band);
  Real* corner = &matrix_(band * kSweepTile, band * kSweepTile);
  std::fill(pivot_.begin(), pivot_.end(), 0);
  copy_transposed<Real>({corner, size, size, matrix_.stride()}, 1, pivot_.data(), kPivotStride);
  std::array<Real, kSweepTile> multipliers{};
  for (std::int64_t row = 0; row < size; ++row) {
    Real* values = &pivot_[row * kPivotStride];
    const std::int64_t first = row / 16 * 16;
    std::fill_n(values, row, 0);
    values[kSweepTile + row] = 1;
    for (std::int64_t above = 0; above < row; ++above) multipliers[above] = -pivot_[(above * kPivotStride) + row];
    sweep_product(
        {multipliers.data(), 0, 1, &pivot_[first], kPivotStride, values + first, 0, 1, kSweepTile + 16, row, true});
    if (!(values[row] > 0)) return false;
    const Real scale = 1 / std::sqrt(values[row]);
    for (std::int64_t col = row; col <= kSweepTile + row; ++col) values[col] *= scale;
  }
  const Real* inverse = &pivot_[kSweepTile];
  sweep_product(
      {inverse, 1, kPivotStride, inverse, kPivotStride, corner, matrix_.stride(), size, padded(size), size, false});
  for (std::int64_t row = 0; row < size; ++row) {
    Real* values = corner + (row * matrix_.stride());
    for (std::int64_t col = 0; col < size; ++col) values[col] = -values[col];
  }
  return true;
}

template <class Real>
void SymmetricInverse<Real>::sweep_band(std::int64_t band, std::int64_t tile, Real* scratch) {
  const std::int64_t depth = size_of(band);
  const std::int64_t width = size_of(tile);
  Real* stored = &matrix_(std::max(band, tile) * kSweepTile, std::min(band, tile) * kSweepTile);
  const MatrixView<Real> block = tile < band ? MatrixView<Real>(stored, depth, width, matrix_.stride())
                                             : MatrixView<Real>(scratch, depth, width, kSweepTile);
  if (tile > band) {
    if (width < kSweepTile) std::fill_n(scratch, kSweepArea, 0);
    copy_transposed<Real>({stored, width, depth, matrix_.stride()}, 1, scratch, kSweepTile);
  }
  const Real* inverse = &pivot_[kSweepTile];
  for (std::int64_t first = 0; first < width; first += kSweepPanel) {
    Real* panel = &panels_[(tile * kSweepArea) + (first * kSweepTile)];
    const std::int64_t cols = padded(std::min(kSweepPanel, width - first));
    for (std::int64_t top = 0; top < depth; top += kSweepStrip) {
      const std::int64_t rows = std::min(kSweepStrip, depth - top);
      sweep_product({inverse + (top * kPivotStride), kPivotStride, 1, block.data() + first, block.stride(),
                     panel + (top * kSweepPanel), kSweepPanel, rows, cols, top + rows, false});
    }
    for (std::int64_t top = 0; top < depth; top += kSweepStrip) {
      sweep_product({inverse + (top * kPivotStride) + top, 1, kPivotStride, panel + (top * kSweepPanel), kSweepPanel,
                     block.row(top) + first, block.stride(), std::min(kSweepStrip, depth - top), cols, depth - top,
                     false});
    }
    for (std::int64_t col = first; col < std::min(width, first + kSweepPanel); ++col) {
      const std::int64_t lane = col % kSweepStrip;
      Real* strip = &strips_[(tile * kSweepArea) + ((col - lane) * kSweepTile) + lane];
      for (std::int64_t at = 0; at < depth; ++at) strip[at * kSweepStrip] = -panel[(at * kSweepPanel) + col - first];
    }
  }
  if (tile > band) copy_transposed<Real>(block, 1, stored, matrix_.stride());
}

template <class Real>
void SymmetricInverse<Real>::update(std::int64_t tile_row, std::int64_t tile_col) {
  const std::int64_t height = size_of(tile_row);
  const std::int64_t width = size_of(tile_col);
  for (std::int64_t top = 0; top < height; top += kSweepStrip) {
    const std::int64_t rows = std::min(kSweepStrip, height - top);
    const std::int64_t end = tile_row == tile_col ? top + rows : width;
    for (std::int64_t first = 0; first < end; first += kSweepPanel) {
      Real* out = &matrix_((tile_row * kSweepTile) + top, (tile_col * kSweepTile) + first);
      const std::int64_t cols = padded(std::min(kSweepPanel, end - first));
      for (std::int64_t row = kSweepStrip; row < std::min(2 * kSweepStrip, height - top); ++row) {
        prefetch_bytes(out + (row * matrix_.stride()), cols * sizeof(Real));
      }
      sweep_product({&strips_[(tile_row * kSweepArea) + (top * kSweepTile)], 1, kSweepStrip,
                     &panels_[(tile_col * kSweepArea) + (first * kSweepTile)], kSweepPanel, out, matrix_.stride(), rows,
                     cols, depth_, true});
    }
  }
}

// Changes the sign of a tile of the lower triangle, and copies it to the upper.
template <class Real>
void SymmetricInverse<Real>::mirror(std::int64_t tile_row, std::int64_t tile_col) {
  const MatrixView<Real> lower(&matrix_(tile_row * kSweepTile, tile_col * kSweepTile), size_of(tile_row),
                               size_of(tile_col), matrix_.stride());
  for (std::int64_t row = 0; row < lower.rows(); ++row) {
    for (std::int64_t col = 0; col < lower.cols(); ++col) lower(row, col) = -lower(row, col);
  }
  if (tile_row != tile_col) {
    copy_transposed<Real>(lower, 1, &matrix_(tile_col * kSweepTile, tile_row * kSweepTile), matrix_.stride());
    return;
  }
  for (std::int64_t row = 0; row < lower.rows(); ++row) {
    for (std::int64_t col = 0; col < row; ++col) lower(col, row) = lower(row, col);
  }
}

template <class Real>
double SymmetricInverse<Real>::invert(MatrixView<Real> matrix, Run& run) {
  constexpr double kFailure = std::numeric_limits<double>::infinity();
  const FlushDenormals flush;
  matrix_ = matrix;
  const std::int64_t n_tiles = (matrix.rows() + kSweepTile - 1) / kSweepTile;
  const auto reserve = [](Buffer<Real>& buffer, std::int64_t size) {
    if (buffer.size() < size) buffer = Buffer<Real>(size);
  };
  reserve(pivot_, kSweepTile * kPivotStride);
  reserve(strips_, n_tiles * kSweepArea);
  reserve(panels_, n_tiles * kSweepArea);
  reserve(scratch_, std::min<std::int64_t>(n_tiles, run.threads()) * kSweepArea);
  std::vector<double> diagonal(matrix.rows());
  for (std::int64_t row = 0; row < matrix.rows(); ++row) diagonal[row] = matrix(row, row);
  std::vector<std::array<std::int32_t, 2>> tiles;
  for (std::int32_t row = 0; row < n_tiles; ++row) {
    for (std::int32_t col = 0; col <= row; ++col) tiles.push_back({row, col});
  }
  const auto n_tasks = static_cast<std::int64_t>(tiles.size());

  for (std::int64_t band = 0; band < n_tiles; ++band) {
    if (!factor_pivot(band)) return kFailure;
    depth_ = size_of(band);
    run.for_each(n_tiles, [&](std::int64_t tile, int thread) {
      if (tile != band) sweep_band(band, tile, &scratch_[thread * kSweepArea]);
    });
    run.for_each(n_tasks, [&](std::int64_t task, int /*thread*/) {
      const auto [row, col] = tiles[task];
      if (row != band && col != band) update(row, col);
    });
  }
  run.for_each(n_tasks, [&](std::int64_t task, int /*thread*/) { mirror(tiles[task][0], tiles[task][1]); });

  double inflation = 1;
  for (std::int64_t row = 0; row < matrix.rows(); ++row) {
    if (!(matrix(row, row) > 0)) return kFailure;
    inflation = std::max(inflation, diagonal[row] * matrix(row, row));
  }
  return inflation;
}

template class SymmetricInverse<float>;
template class SymmetricInverse<double>;

}  // namespace parlearn::detail
