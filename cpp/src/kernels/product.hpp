#pragma once
// A small matrix product on a register tile.
#include "kernels/product_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

// With the operands, 6 rows of this many vectors fill the registers.
inline constexpr std::int64_t kProductVectors = kRegisters / 8;
inline constexpr std::int64_t kProductRows = 6;

template <std::int64_t Rows, std::int64_t Vectors, class Real>
[[gnu::always_inline]] inline void product_tile(const ProductOf<Real>& product, std::int64_t top, std::int64_t first) {
  using Vector = decltype(load(product.out));
  const std::int64_t row_stride = product.left_row_stride;
  const std::int64_t depth_stride = product.left_depth_stride;
  const std::int64_t right_stride = product.right_stride;
  const std::int64_t out_stride = product.out_stride;
  const Real* left = product.left + (top * row_stride);
  const Real* right = product.right + first;
  Real* out = product.out + (top * out_stride) + first;
  Vector sums[Rows][Vectors];
#pragma GCC unroll 32
  for (std::int64_t at = 0; at < Rows * Vectors; ++at) {
    sums[at / Vectors][at % Vectors] =
        product.adds ? load(out + (at / Vectors * out_stride) + (at % Vectors * kLanesOf<Real>)) : Vector{};
  }
  for (std::int64_t left_over = product.depth; left_over > 0; --left_over) {
    Vector lanes[Vectors];
#pragma GCC unroll 4
    for (std::int64_t vector = 0; vector < Vectors; ++vector) {
      lanes[vector] = load_once(right + (vector * kLanesOf<Real>));
    }
#pragma GCC unroll 8
    for (std::int64_t row = 0; row < Rows; ++row) {
      const Vector weight = left[row * row_stride] - Vector{};
#pragma GCC unroll 4
      for (std::int64_t vector = 0; vector < Vectors; ++vector) {
        sums[row][vector] = multiply_add(weight, lanes[vector], sums[row][vector]);
      }
    }
    left += depth_stride;
    right += right_stride;
  }
#pragma GCC unroll 32
  for (std::int64_t at = 0; at < Rows * Vectors; ++at) {
    store(out + (at / Vectors * out_stride) + (at % Vectors * kLanesOf<Real>), sums[at / Vectors][at % Vectors]);
  }
}

template <std::int64_t Vectors = kProductVectors, class Real>
void product_columns(const ProductOf<Real>& product, std::int64_t first) {
  for (; first + (Vectors * kLanesOf<Real>) <= product.cols; first += Vectors * kLanesOf<Real>) {
    std::int64_t top = 0;
    for (; top + kProductRows <= product.rows; top += kProductRows) {
      product_tile<kProductRows, Vectors>(product, top, first);
    }
    for (; top + 2 <= product.rows; top += 2) product_tile<2, Vectors>(product, top, first);
    if (top < product.rows) product_tile<1, Vectors>(product, top, first);
  }
  if constexpr (Vectors > 1) product_columns<Vectors - 1>(product, first);
}

/// Each entry is summed in order of depth, so its bits do not depend on the other rows and columns.
inline void multiply(const Product& product) { product_columns(product, 0); }

}  // namespace
}  // namespace parlearn::kernels
