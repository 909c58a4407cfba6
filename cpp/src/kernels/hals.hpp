#pragma once
// HALS (Cichocki and Phan, 2009) on tiles of rows, transposed so that each lane follows a row of its own.
#include "kernels/divergence.hpp"
#include "kernels/hals_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr std::int64_t kHalsVectors = 8;  // chains of additions that keep the multipliers busy
static_assert(kHalsVectors * sizeof(Vec) <= kHalsTileBytes);

template <class Real>
inline constexpr std::int64_t kHalsRows = kHalsVectors * kLanesOf<Real>;

// Returns how far the objective fell.
template <class Real>
double hals_sweep(const HalsRows<Real>& rows, const Real* targets, Real* tile) {
  using Vector = decltype(load(tile));
  constexpr std::int64_t kStep = kLanesOf<Real>;
  const std::int64_t size = rows.size;
  Vector gains{};
  for (std::int64_t moved = 0; moved < size; ++moved) {
    Vector best[kHalsVectors];
#pragma GCC unroll 8
    for (std::int64_t at = 0; at < kHalsVectors; ++at) {
      best[at] = load(targets + (moved * kHalsRows<Real>)+(at * kStep)) * rows.inverses[moved];
    }
    const Real* couplings = rows.couplings + (moved * size);
    const Real* values = tile;
    for (std::int64_t other = 0; other < size; ++other, values += kHalsRows<Real>) {
      const Vector coupling = couplings[other] - Vector{};
#pragma GCC unroll 8
      for (std::int64_t at = 0; at < kHalsVectors; ++at) best[at] -= coupling * load(values + (at * kStep));
    }
    Real* own = tile + (moved * kHalsRows<Real>);
    Vector gain{};
#pragma GCC unroll 8
    for (std::int64_t at = 0; at < kHalsVectors; ++at) {
      const Vector old = load(own + (at * kStep));
      const Vector clipped = larger(best[at], Vector{});
      gain += (old - clipped) * ((old - best[at]) + (clipped - best[at]));
      store(own + (at * kStep), clipped);
    }
    gains += gain * rows.diagonal[moved];
  }
  return double{sum(gains)} / 2;
}

template <class Real>
void hals_tile(const HalsRows<Real> rows, std::int64_t first, std::int64_t count, Real* scratch, HalsSums& sums) {
  constexpr std::int64_t kRows = kHalsRows<Real>;
  const std::int64_t size = rows.size;
  Real* targets = scratch;
  Real* tile = scratch + (size * kRows);
  for (std::int64_t at = 0; count < kRows && at < 2 * size * kRows; ++at) scratch[at] = 0;
  // A line of each row at a time, so that the lines being written stay in the first-level cache.
  constexpr std::int64_t kLine = 64 / sizeof(Real);
  for (std::int64_t left = 0; left < size; left += kLine) {
    const std::int64_t right = smaller(size, left + kLine);
    for (std::int64_t row = 0; row < count; ++row) {
      const std::int64_t offset = (first + row) * rows.stride;
      for (std::int64_t col = left; col < right; ++col) {
        targets[(col * kRows) + row] = rows.pulls[offset + col] - rows.l1;
        tile[(col * kRows) + row] = rows.starts[offset + col];
      }
    }
  }
  Doubles linear{};
  for (std::int64_t at = 0; at < size * kRows; at += kDoubleLanes) {
    linear += load_doubles(targets + at) * load_doubles(tile + at);
  }
  sums.linear += sum(linear);

  double first_gain = 0;
  for (int sweep = 0; sweep < rows.max_sweeps; ++sweep) {
    const double gain = hals_sweep(rows, targets, tile);
    sums.gain += gain;
    if (sweep == 0) first_gain = gain;
    if (gain < rows.enough * first_gain) break;
  }

  // The targets are spent, and their room takes the results, a padded row at a time.
  using Vector = decltype(load(tile));
  Vector total{};
  for (std::int64_t col = size; col < rows.stride; ++col) targets[col] = 0;
  for (std::int64_t row = 0; row < count; ++row) {
    for (std::int64_t col = 0; col < size; ++col) targets[col] = tile[(col * kRows) + row];
    const std::int64_t offset = (first + row) * rows.stride;
    for (std::int64_t col = 0; col < rows.stride; col += kLanesOf<Real>) {
      const Vector result = load(targets + col);
      const Vector ahead = larger(result + (rows.momentum * (result - load(rows.previous + offset + col))), Vector{});
      store(rows.results + offset + col, result);
      store(rows.ahead + offset + col, ahead);
      total += ahead;
    }
  }
  sums.ahead += sum(total);
}

template <class Real>
HalsSums hals_sweeps(const HalsRows<Real>& rows, std::int64_t begin, std::int64_t end, Real* scratch) {
  HalsSums sums{0, 0, 0};
  for (std::int64_t first = begin; first < end; first += kHalsRows<Real>) {
    hals_tile(rows, first, smaller(kHalsRows<Real>, end - first), scratch, sums);
  }
  return sums;
}

inline constexpr HalsKernels kHalsKernels{hals_sweeps<float>, hals_sweeps<double>,
                                          divergence::kDivergenceKernels<float>,
                                          divergence::kDivergenceKernels<double>};

}  // namespace
}  // namespace parlearn::kernels
