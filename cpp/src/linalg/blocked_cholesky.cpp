#include "linalg/blocked_cholesky.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/dense_api.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/krylov_api.hpp"

namespace parlearn::detail {
namespace {

// A multiple of the product's register tile, in both directions. Two tiles fit the second-level cache.
constexpr std::int64_t kTile = 96;
constexpr std::int64_t kTilesAtOnce = 8;

// Right-looking: a band of kTile rows is finished, and then taken from every tile below it.
class TiledFactorization {
 public:
  explicit TiledFactorization(MatrixView<double> matrix)
      : matrix_(matrix),
        n_tiles_((matrix.rows() + kTile - 1) / kTile),
        packed_(n_tiles_ * kTile * std::min(kTile, matrix.rows())),
        negated_(packed_.size()) {}

  [[nodiscard]] std::int64_t n_tiles() const { return n_tiles_; }

  // Finishes tile (band, tile). The diagonal one goes first, and fails on a pivot that is not above its floor.
  bool factor_tile(std::int64_t band, std::int64_t tile, const double* min_pivots) {
    const std::int64_t width = width_of(tile);
    double* own = packed_.data() + start_of(tile);
    for (std::int64_t row = 0; row < height_of(band); ++row) {
      double* stored = matrix_.row((band * kTile) + row) + (tile * kTile);
      double* values = own + (row * kTile);
      std::copy_n(stored, width, values);
      multiply_({negated_.data() + start_of(band) + row, 0, kTile, own, kTile, values, 0, 1, width, row, true});
      if (tile == band) {
        if (!(values[row] > min_pivots[(band * kTile) + row])) return false;
        inverses_[row] = 1 / std::sqrt(values[row]);
        std::fill_n(values, row, 0);
      }
      const double inverse = inverses_[row];
      double* negated = negated_.data() + start_of(tile) + (row * kTile);
      for (std::int64_t col = 0; col < width; ++col) values[col] *= inverse;
      for (std::int64_t col = 0; col < width; ++col) negated[col] = -values[col];
      std::copy_n(values, width, stored);
    }
    return true;
  }

  void update(std::int64_t tile_row, std::int64_t tile_col) {
    multiply_({negated_.data() + start_of(tile_row), 1, kTile, packed_.data() + start_of(tile_col), kTile,
               matrix_.row(tile_row * kTile) + (tile_col * kTile), matrix_.stride(), height_of(tile_row),
               width_of(tile_col), kTile, true});
  }

 private:
  static std::int64_t start_of(std::int64_t tile) { return tile * kTile * kTile; }
  [[nodiscard]] std::int64_t height_of(std::int64_t tile) const {
    return std::min(kTile, matrix_.rows() - (tile * kTile));
  }
  [[nodiscard]] std::int64_t width_of(std::int64_t tile) const { return (height_of(tile) + 7) / 8 * 8; }

  void (*multiply_)(const kernels::ProductOf<double>&) = kernels::active().krylov->doubles.multiply;
  MatrixView<double> matrix_;
  std::int64_t n_tiles_;
  Buffer<double> packed_;  // the current band, a tile after another
  Buffer<double> negated_;
  std::array<double, kTile> inverses_{};
};

}  // namespace

// An odd number of cache lines, so that a column is spread over the cache's sets.
Cholesky::Cholesky(std::int64_t size) : size_(size), stride_((((size + 7) / 8) | 1) * 8) {
  require_memory(8.0 * static_cast<double>(size) * static_cast<double>(stride_), "a Cholesky factor");
  values_ = Buffer<double>(size * stride_);
}

std::optional<Cholesky> Cholesky::of(MatrixView<const double> matrix, double shift, double tolerance, Run& run) {
  const std::int64_t size = matrix.rows();
  Cholesky factor(size);
  const MatrixView<double> upper(factor.values_.data(), size, size, factor.stride_);
  std::vector<double> min_pivots(size);
  run.for_ranges(size, grain_for(size + 1), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      std::copy(matrix.row(row) + row, matrix.row(row) + size, upper.row(row) + row);
      upper(row, row) += shift;
      min_pivots[row] = std::max(0.0, tolerance * upper(row, row));
    }
  });
  TiledFactorization elimination(upper);
  for (std::int64_t band = 0; band < elimination.n_tiles(); ++band) {
    if (!elimination.factor_tile(band, band, min_pivots.data())) return std::nullopt;
    const std::int64_t next = band + 1;
    const std::int64_t left = elimination.n_tiles() - next;
    if (left == 0) break;
    run.for_each(left, [&](std::int64_t tile, int /*thread*/) { elimination.factor_tile(band, next + tile, nullptr); });
    const std::int64_t groups = (left + kTilesAtOnce - 1) / kTilesAtOnce;
    run.for_each(left * groups, [&](std::int64_t task, int /*thread*/) {
      const std::int64_t row = task / groups;
      const std::int64_t first = row + (task % groups * kTilesAtOnce);
      for (std::int64_t col = first; col < std::min(left, first + kTilesAtOnce); ++col) {
        elimination.update(next + row, next + col);
      }
    });
  }
  return factor;
}

void Cholesky::solve(double* vector) const {
  const kernels::DenseKernels& kernels = *kernels::active().dense;
  const MatrixView<const double> factor = upper();
  for (std::int64_t row = 0; row < size_; ++row) {
    vector[row] /= factor(row, row);
    kernels.add_multiple(vector + row + 1, -vector[row], factor.row(row) + row + 1, size_ - row - 1);
  }
  for (std::int64_t row = size_ - 1; row >= 0; --row) {
    double known = 0;
    kernels.double_dots({factor.row(row) + row + 1, 0, 1, vector + row + 1, 0, 1, size_ - row - 1, &known, 0});
    vector[row] = (vector[row] - known) / factor(row, row);
  }
}

void Cholesky::solve(MatrixView<double> rows, Run& run) const {
  run.for_ranges(rows.rows(), grain_for(1 + (size_ * size_)), [&](std::int64_t begin, std::int64_t end, int) {
    for (std::int64_t row = begin; row < end; ++row) solve(rows.row(row));
  });
}

}  // namespace parlearn::detail
