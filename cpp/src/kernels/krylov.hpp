#pragma once
// Products of a sparse matrix with a block of vectors, a cache line of columns at a time.
#include "kernels/krylov_api.hpp"
#include "kernels/product.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

inline constexpr std::int64_t kLineVectors = kLineValues<float> / kLanes;

template <class Real>
struct PanelRow {
  decltype(load(static_cast<const Real*>(nullptr))) vectors[kLineVectors];
};

/// The sum over entries [begin, end) of the value times that column's row of `in`.
template <class Real>
[[gnu::always_inline]] inline PanelRow<Real> gather_entries(const SplitRows<Real>& matrix, std::int64_t begin,
                                                            std::int64_t end, const Real* in, std::int64_t stride) {
  // Two accumulators alternate, since one would leave the multiplier waiting.
  PanelRow<Real> sums{};
  PanelRow<Real> other_chain{};
  for (std::int64_t at = begin; at < end; ++at) {
    __builtin_prefetch(in + (matrix.indices[at + kIndicesAhead] * stride));
    const Real* from = in + (matrix.indices[at] * stride);
#pragma GCC unroll 4
    for (std::int64_t part = 0; part < kLineVectors; ++part) {
      const auto next = other_chain.vectors[part] + (matrix.values[at] * load(from + (part * kLanesOf<Real>)));
      other_chain.vectors[part] = sums.vectors[part];
      sums.vectors[part] = next;
    }
  }
#pragma GCC unroll 4
  for (std::int64_t part = 0; part < kLineVectors; ++part) sums.vectors[part] += other_chain.vectors[part];
  return sums;
}

inline void split_product(const SplitProduct& product, std::int64_t begin, std::int64_t end) {
  constexpr std::int64_t kMaxSumLength = 256;  // a hub's row is added up in pieces, or its rounding would grow with it
  const SplitRows<double> matrix = product.matrix;
  for (std::int64_t row = begin; row < end; ++row) {
    const std::int64_t last = matrix.offsets[row + 1];
    for (std::int64_t col = 0; col < product.cols; col += kLineValues<double>) {
      const double* own = product.in + (row * product.in_stride) + col;
      double* out = product.out + (row * product.out_stride) + col;
      for (std::int64_t lane = 0; lane < kLineValues<double>; lane += kDoubleLanes) {
        store(out + lane, matrix.diagonal[row] * load(own + lane));
      }
      for (std::int64_t first = matrix.offsets[row]; first < last; first += kMaxSumLength) {
        const std::int64_t stop = first + kMaxSumLength < last ? first + kMaxSumLength : last;
        const PanelRow<double> sums = gather_entries(matrix, first, stop, product.in + col, product.in_stride);
#pragma GCC unroll 4
        for (std::int64_t part = 0; part < kLineVectors; ++part) {
          store(out + (part * kDoubleLanes), load(out + (part * kDoubleLanes)) + sums.vectors[part]);
        }
      }
    }
  }
}

template <class Real>
void chebyshev_step(const ChebyshevStep<Real>& given, std::int64_t begin, std::int64_t end, Real* squares) {
  const ChebyshevStep<Real> step = given;
  PanelRow<Real> totals{};
  for (std::int64_t row = begin; row < end; ++row) {
    const PanelRow<Real> sums = gather_entries(step.matrix, step.matrix.offsets[row], step.matrix.offsets[row + 1],
                                               step.current, kLineValues<Real>);
    const Real diagonal = step.matrix.diagonal[row];
    const Real scale = step.row_scales != nullptr ? step.row_scales[row] : 1;
#pragma GCC unroll 4
    for (std::int64_t part = 0; part < kLineVectors; ++part) {
      const std::int64_t lane = part * kLanesOf<Real>;
      const std::int64_t at = (row * kLineValues<Real>)+lane;
      const auto current = load(step.current + at);
      const auto before = load(step.other + at);
      const auto defect =
          load(step.residual + at) - sums.vectors[part] - ((diagonal - load(step.shifts + lane)) * current);
      const auto after =
          before + (load(step.momenta + lane) * (current - before + (scale * load(step.gains + lane) * defect)));
      store(step.other + at, after);
      totals.vectors[part] += after * after;
    }
  }
#pragma GCC unroll 4
  for (std::int64_t part = 0; part < kLineVectors; ++part) {
    store(squares + (part * kLanesOf<Real>), totals.vectors[part]);
  }
}

inline void multiply_doubles(const ProductOf<double>& product) { product_columns(product, 0); }

inline constexpr KrylovKernels kKrylovKernels{
    {multiply, chebyshev_step<float>}, {multiply_doubles, chebyshev_step<double>}, split_product};

}  // namespace
}  // namespace parlearn::kernels
