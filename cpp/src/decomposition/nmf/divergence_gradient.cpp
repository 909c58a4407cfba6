#include "decomposition/nmf/divergence_gradient.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/feature_rows.hpp"

namespace parlearn::detail::nmf {
namespace {

constexpr std::int64_t kTile = 64;   // lines, one in each lane
constexpr std::int64_t kBatch = 48;  // fixed rows, so that a tile's terms stay in the first-level cache

template <class Real>
constexpr Real kMissing = std::numeric_limits<Real>::quiet_NaN();
template <class Real>
constexpr Real kOffset = std::numeric_limits<Real>::min();

std::int64_t parts_of(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }
Side other_side(Side side) { return side == kW ? kH : kW; }

}  // namespace

template <class Real>
DivergenceGradient<Real>::DivergenceGradient(const DivergenceProblem& problem, Run& run)
    : problem_(problem), run_(run), is_linear_(problem.beta == 1 && !problem.totals.has_missing) {
  const FeatureMatrix& matrix = problem.matrix;
  const auto cells = static_cast<double>(matrix.rows() * matrix.cols());
  is_sparse_ = problem.totals.nonzeros + (cells - problem.totals.observed) < cells / 5;
  if (!is_sparse_) {
    pack();
    return;
  }
  const auto list = [reader = RowReader(matrix)](std::int64_t row, const auto& emit) mutable {
    reader.for_each(row, [&](std::int64_t col, double value) {
      if (value != 0) emit(col, value);
    });
  };
  rows_ = collect_rows<Real>(matrix.rows(), feature_grain(matrix), "a copy of X", list, run);
  lines_[kW] = rows_.view(matrix.cols());
  columns_ = DataMatrix(lines_[kW]).transposed(run);
  lines_[kH] = std::get<SparseView>(columns_.features().view());
}

template <class Real>
void DivergenceGradient<Real>::pack() {
  const std::int64_t rows = problem_.matrix.rows();
  const std::int64_t cols = problem_.matrix.cols();
  const std::array sizes{parts_of(rows, kTile) * kTile * cols, parts_of(cols, kTile) * kTile * rows};
  require_memory(static_cast<double>(sizes[kW] + sizes[kH]) * sizeof(Real), "two copies of X");
  for (const Side side : {kW, kH}) tiles_[side] = Buffer<Real>(sizes[side]);
  run_.for_ranges(rows, kTile, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    RowReader reader(problem_.matrix);
    Real* tile = tiles_[kW].data() + (begin * cols);
    for (std::int64_t row = begin; row < end; ++row) {
      const auto by_column = [&](std::int64_t col) { return ((((col / kTile) * rows) + row) * kTile) + (col % kTile); };
      reader.for_each(row, [&](std::int64_t col, double value) {
        tile[(col * kTile) + row - begin] = tiles_[kH][by_column(col)] = static_cast<Real>(value);
      });
    }
  });
}

template <class Real>
const Real* DivergenceGradient<Real>::tile_entries(Side side, std::int64_t tile, std::int64_t first, std::int64_t count,
                                                   Real* room) const {
  if (!is_sparse_) {
    const std::int64_t fixed_rows = side == kW ? problem_.matrix.cols() : problem_.matrix.rows();
    return tiles_[side].data() + (((tile * fixed_rows) + first) * kTile);
  }
  const SparseView& lines = lines_[side];
  const std::int32_t* indices = lines.indices.int32s();
  std::fill_n(room, count * kTile, 0);
  for (std::int64_t line = tile * kTile; line < std::min(lines.rows, (tile + 1) * kTile); ++line) {
    const std::int32_t* end = indices + lines.offsets[line + 1];
    const std::int32_t* next = std::lower_bound(indices + lines.offsets[line], end, first);
    for (; next != end && *next < first + count; ++next) {
      room[((*next - first) * kTile) + (line % kTile)] = static_cast<Real>(lines.values[next - indices]);
    }
  }
  return room;
}

// Sums the negative and then the positive parts, each components x kTile, over fixed rows [begin, end).
// Lanes past the last line count as missing.
template <class Real>
double DivergenceGradient<Real>::add_tile(Side side, const Factors<Real>& factors, std::int64_t tile,
                                          std::int64_t begin, std::int64_t end, Real* sums, Real* scratch) const {
  const DenseMatrix<Real>& fixed_rows = factors[other_side(side)];
  const std::int64_t size = fixed_rows.cols();
  const std::int64_t stride = fixed_rows.stride();
  const std::int64_t lines = std::min(kTile, factors[side].rows() - (tile * kTile));
  const std::int64_t width = padded_cols<Real>(lines);
  Real* negative = scratch;
  Real* positive = negative + (kBatch * kTile);
  Real* room = positive + (kBatch * kTile);
  Real* own = room + (kBatch * kTile);
  if (lines < kTile) std::fill_n(own, size * kTile, 0);
  for (std::int64_t line = 0; line < lines; ++line) {
    for (std::int64_t at = 0; at < size; ++at) own[(at * kTile) + line] = factors[side]((tile * kTile) + line, at);
  }
  const auto multiply = dense_kernels<Real>().multiply;
  double loss = 0;
  for (std::int64_t first = begin; first < end; first += kBatch) {
    const std::int64_t count = std::min(kBatch, end - first);
    const Real* batch = fixed_rows.row(first);
    const Real* entries = tile_entries(side, tile, first, count, room);
    multiply({batch, stride, 1, own, kTile, negative, kTile, count, width, size, false});
    if (lines < kTile) {
      if (entries != room) std::copy_n(entries, count * kTile, room);
      for (std::int64_t at = 0; at < count; ++at) {
        std::fill_n(room + (at * kTile) + lines, kTile - lines, kMissing<Real>);
      }
      entries = room;
    }
    loss += divergence_kernels<Real>().terms(
        {problem_.beta, kOffset<Real>, count * kTile, entries, negative, negative, positive, side == kH});
    multiply({batch, 1, stride, negative, kTile, sums, kTile, size, width, count, first > begin});
    if (is_linear_) continue;
    multiply({batch, 1, stride, positive, kTile, sums + (size * kTile), kTile, size, width, count, first > begin});
  }
  return loss;
}

// A side with few tiles splits its fixed rows too, so that there are tasks for every thread.
template <class Real>
double DivergenceGradient<Real>::over_tiles(Side side, const Factors<Real>& factors, const Real* fixed_sums,
                                            const Visit& visit) {
  constexpr std::int64_t kTargetTasks = 256;
  const std::int64_t lines = factors[side].rows();
  const std::int64_t size = factors[side].cols();
  const std::int64_t stride = factors[side].stride();
  const std::int64_t fixed_rows = factors[other_side(side)].rows();
  const std::int64_t tiles = parts_of(lines, kTile);
  const std::int64_t span = kBatch * std::max<std::int64_t>(16, fixed_rows / kBatch / parts_of(kTargetTasks, tiles));
  const std::int64_t spans = parts_of(fixed_rows, span);
  const std::int64_t part = 2 * size * kTile;
  if (tile_sums_.size() < tiles * spans * part) tile_sums_ = Buffer<Real>(tiles * spans * part);
  std::vector<Buffer<Real>> scratch(run_.threads());
  const double loss = run_.sum(tiles * spans, [&](std::int64_t task, int thread) {
    if (scratch[thread].empty()) scratch[thread] = Buffer<Real>(((3 * kBatch) + size) * kTile);
    const std::int64_t begin = (task % spans) * span;
    return add_tile(side, factors, task / spans, begin, std::min(fixed_rows, begin + span),
                    tile_sums_.data() + (task * part), scratch[thread].data());
  });
  run_.for_ranges(tiles, grain_for(spans * part), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::vector<Real> parts(2 * stride);
    for (std::int64_t tile = begin; tile < end; ++tile) {
      Real* sums = tile_sums_.data() + (tile * spans * part);
      for (std::int64_t other = 1; other < spans; ++other) {
        std::transform(sums, sums + part, sums + (other * part), sums, std::plus<>());
      }
      for (std::int64_t line = 0; line < std::min(kTile, lines - (tile * kTile)); ++line) {
        for (std::int64_t at = 0; at < size; ++at) {
          parts[at] = sums[(at * kTile) + line];
          parts[stride + at] = sums[((size + at) * kTile) + line];
        }
        visit((tile * kTile) + line, parts.data(), is_linear_ ? fixed_sums : parts.data() + stride);
      }
    }
  });
  return loss;
}

// A zero's divergence is its estimate. Those of a line add up to the sum of all its estimates, less the nonzeros'.
template <class Real>
double DivergenceGradient<Real>::over_nonzeros(Side side, const Factors<Real>& factors, const Real* fixed_sums,
                                               const Visit& visit) {
  constexpr std::int64_t kCachedEntries = 128;  // entries whose fixed rows stay in the cache between two readings
  const SparseView& lines = lines_[side];
  const DenseMatrix<Real>& fixed_rows = factors[other_side(side)];
  const std::int64_t stride = fixed_rows.stride();
  const kernels::DivergenceKernels<Real>& kernel = divergence_kernels<Real>();
  const std::int64_t grain = 4 * grain_for(stride * (1 + (rows_.values.size() / lines.rows)));
  return run_.sum(parts_of(lines.rows, grain), [&](std::int64_t range, int /*thread*/) {
    std::array<Real, kCachedEntries> entries{};
    std::array<Real, kCachedEntries> estimates{};
    std::array<Real, kCachedEntries> unused{};
    std::vector<Real> negative(stride);
    std::vector<Real> piece(stride);
    double loss = 0;
    for (std::int64_t line = range * grain; line < std::min(lines.rows, (range + 1) * grain); ++line) {
      const Real* own = factors[side].row(line);
      std::fill(negative.begin(), negative.end(), 0);
      for (std::int64_t first = lines.offsets[line]; first < lines.offsets[line + 1]; first += kCachedEntries) {
        const std::int64_t count = std::min(kCachedEntries, lines.offsets[line + 1] - first);
        const std::int64_t padded = padded_cols<Real>(count);
        const kernels::IndexedRows<Real> chosen{fixed_rows.data(), stride, lines.indices.int32s() + first, count};
        for (std::int64_t at = 0; at < count; ++at) entries[at] = static_cast<Real>(lines.values[first + at]);
        std::fill(entries.data() + count, entries.data() + padded, kMissing<Real>);
        kernel.dots(chosen, own, estimates.data());
        if (side == kH) loss -= std::accumulate(estimates.data(), estimates.data() + count, 0.0);
        loss += kernel.terms(
            {1, kOffset<Real>, padded, entries.data(), estimates.data(), estimates.data(), unused.data(), side == kH});
        kernel.combine(chosen, estimates.data(), piece.data());
        std::transform(piece.begin(), piece.end(), negative.begin(), negative.begin(), std::plus<>());
      }
      if (side == kH) loss += std::inner_product(own, own + fixed_rows.cols(), fixed_sums, 0.0);
      visit(line, negative.data(), fixed_sums);
    }
    return loss;
  });
}

template <class Real>
double DivergenceGradient<Real>::for_each_line(Side side, const Factors<Real>& factors, const Visit& visit) {
  std::vector<Real> fixed_sums(factors[side].stride());
  if (is_linear_) {
    const std::vector<double> sums = column_sums<Real>(factors[other_side(side)], run_);
    std::copy_n(sums.begin(), factors[side].cols(), fixed_sums.begin());
  }
  return is_linear_ && is_sparse_ ? over_nonzeros(side, factors, fixed_sums.data(), visit)
                                  : over_tiles(side, factors, fixed_sums.data(), visit);
}

template class DivergenceGradient<float>;
template class DivergenceGradient<double>;

}  // namespace parlearn::detail::nmf
