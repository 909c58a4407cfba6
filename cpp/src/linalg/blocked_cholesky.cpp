#include "linalg/blocked_cholesky.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/dense_api.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/krylov_api.hpp"
#include "linalg/dense_matrix.hpp"

namespace parlearn::detail {
namespace {

// A multiple of the product's register tile, in both directions. Two tiles fit the second-level cache.
constexpr std::int64_t kTile = 96;
constexpr std::int64_t kTilesAtOnce = 8;

double over_pivot(double value, double pivot) { return pivot != 0 ? value / pivot : 0; }

// Right-looking: a band of kTile rows is finished, and then taken from every tile below it.
class TiledFactorization {
 public:
  TiledFactorization(MatrixView<double> matrix, bool skips)
      : matrix_(matrix),
        skips_(skips),
        n_tiles_((matrix.rows() + kTile - 1) / kTile),
        packed_(n_tiles_ * kTile * std::min(kTile, matrix.rows())),
        negated_(packed_.size()) {}

  [[nodiscard]] std::int64_t n_tiles() const { return n_tiles_; }

  // Finishes tile (band, tile). The diagonal one goes first, and skips or fails on a pivot not above its floor.
  bool factor_tile(std::int64_t band, std::int64_t tile, const double* min_pivots) {
    const std::int64_t width = width_of(tile);
    double* own = packed_.data() + start_of(tile);
    for (std::int64_t row = 0; row < height_of(band); ++row) {
      double* stored = matrix_.row((band * kTile) + row) + (tile * kTile);
      double* values = own + (row * kTile);
      std::copy_n(stored, width, values);
      multiply_({negated_.data() + start_of(band) + row, 0, kTile, own, kTile, values, 0, 1, width, row, true});
      if (tile == band) {
        const bool is_positive = values[row] > min_pivots[(band * kTile) + row];
        if (!is_positive && !skips_) return false;
        inverses_[row] = is_positive ? 1 / std::sqrt(values[row]) : 0;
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
  bool skips_;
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
  Cholesky result(matrix.rows());
  if (!result.factor(matrix, shift, tolerance, false, run)) return std::nullopt;
  return result;
}

Cholesky Cholesky::of_semidefinite(MatrixView<const double> matrix, double tolerance, Run& run) {
  Cholesky result(matrix.rows());
  result.factor(matrix, 0, tolerance, true, run);
  return result;
}

std::vector<std::int64_t> Cholesky::skipped() const {
  std::vector<std::int64_t> rows;
  for (std::int64_t row = 0; row < size_; ++row) {
    if (upper()(row, row) == 0) rows.push_back(row);
  }
  return rows;
}

bool Cholesky::factor(MatrixView<const double> matrix, double shift, double tolerance, bool skips, Run& run) {
  const std::int64_t size = size_;
  const MatrixView<double> upper(values_.data(), size, size, stride_);
  std::vector<double> min_pivots(size);
  run.for_ranges(size, grain_for(size + 1), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      std::copy(matrix.row(row) + row, matrix.row(row) + size, upper.row(row) + row);
      upper(row, row) += shift;
      min_pivots[row] = std::max(0.0, tolerance * upper(row, row));
    }
  });
  TiledFactorization elimination(upper, skips);
  for (std::int64_t band = 0; band < elimination.n_tiles(); ++band) {
    if (!elimination.factor_tile(band, band, min_pivots.data())) return false;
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
  return true;
}

void Cholesky::solve(double* vector) const {
  const kernels::DenseKernels& kernels = *kernels::active().dense;
  const MatrixView<const double> factor = upper();
  for (std::int64_t row = 0; row < size_; ++row) {
    vector[row] = over_pivot(vector[row], factor(row, row));
    kernels.add_multiple(vector + row + 1, -vector[row], factor.row(row) + row + 1, size_ - row - 1);
  }
  for (std::int64_t row = size_ - 1; row >= 0; --row) {
    double known = 0;
    kernels.double_dots({factor.row(row) + row + 1, 0, 1, vector + row + 1, 0, 1, size_ - row - 1, &known, 0});
    vector[row] = over_pivot(vector[row] - known, factor(row, row));
  }
}

// The product can only add. So the forward pass leaves -y, and the backward pass, which starts from that, leaves x.
void Cholesky::solve_columns(MatrixView<double> columns) const {
  constexpr std::int64_t kBand = 12;
  const auto multiply = kernels::active().krylov->doubles.multiply;
  const MatrixView<const double> factor = upper();
  // Adds to `count` rows from `top` on the share of the solved rows [begin, end).
  const auto add = [&](bool is_forward, std::int64_t top, std::int64_t count, std::int64_t begin, std::int64_t end) {
    if (begin == end) return;
    multiply({is_forward ? &factor(begin, top) : &factor(top, begin), is_forward ? 1 : stride_,
              is_forward ? stride_ : 1, columns.row(begin), columns.stride(), columns.row(top), columns.stride(), count,
              columns.stride(), end - begin, true});
  };
  const auto finish = [&](std::int64_t row) {
    const double scale = over_pivot(-1, factor(row, row));
    std::for_each(columns.row(row), columns.row(row + 1), [=](double& value) { value *= scale; });
  };
  for (std::int64_t top = 0; top < size_; top += kBand) {
    const std::int64_t bottom = std::min(size_, top + kBand);
    add(true, top, bottom - top, 0, top);
    for (std::int64_t row = top; row < bottom; ++row) {
      add(true, row, 1, top, row);
      finish(row);
    }
  }
  for (std::int64_t bottom = size_; bottom > 0; bottom -= kBand) {
    const std::int64_t top = std::max<std::int64_t>(0, bottom - kBand);
    add(false, top, bottom - top, bottom, size_);
    for (std::int64_t row = bottom - 1; row >= top; --row) {
      add(false, row, 1, row + 1, bottom);
      finish(row);
    }
  }
}

void Cholesky::solve(MatrixView<double> rows, Run& run) const {
  constexpr std::int64_t kLeastBlock = 4;  // half of the narrowest product
  constexpr std::int64_t kBlock = 32;
  if (rows.rows() < kLeastBlock) {
    return run.for_ranges(rows.rows(), grain_for(1 + (size_ * size_)), [&](std::int64_t begin, std::int64_t end, int) {
      for (std::int64_t row = begin; row < end; ++row) solve(rows.row(row));
    });
  }
  run.for_ranges(rows.rows(), kBlock, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    const DenseMatrix<double> columns(size_, end - begin);
    for (std::int64_t at = 0; at < size_; ++at) {
      for (std::int64_t row = begin; row < end; ++row) columns(at, row - begin) = rows(row, at);
    }
    solve_columns(columns);
    for (std::int64_t at = 0; at < size_; ++at) {
      for (std::int64_t row = begin; row < end; ++row) rows(row, at) = columns(at, row - begin);
    }
  });
}

}  // namespace parlearn::detail
