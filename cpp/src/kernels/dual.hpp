#pragma once
// Dot products and AXPYs of a sparse row with several classes' weights at once, for dual coordinate descent.
#include "kernels/dual_api.hpp"
#include "kernels/kernel_svm.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

using DualPair = double __attribute__((vector_size(16)));
#ifdef __AVX2__
using DualQuad = double __attribute__((vector_size(32)));
#else
using DualQuad = DualPair;
#endif

template <int Width>
struct DualPiece {
  using Type = DualQuad;
};
template <>
struct DualPiece<1> {
  using Type = double;
};
template <>
struct DualPiece<2> {
  using Type = DualPair;
};

// The compiler might fuse a product with a sum at one width and not at another, so it is kept from doing so.
template <class Piece>
[[gnu::always_inline]] inline Piece rounded_product(Piece piece, double value) {
  Piece product = piece * value;
#ifdef __x86_64__
  asm("" : "+x"(product));
#elif defined(__aarch64__)
  asm("" : "+w"(product));
#endif
  return product;
}

template <class Use>
[[gnu::always_inline]] inline void with_dual_row(const DualRow& row, const Use& use) {
  if (row.narrow_indices != nullptr) {
    row.floats != nullptr ? use(row.narrow_indices, row.floats) : use(row.narrow_indices, row.doubles);
  } else {
    row.floats != nullptr ? use(row.wide_indices, row.floats) : use(row.wide_indices, row.doubles);
  }
}

template <int Width>
void dual_lanes_dot(const DualRow& row, const double* weights, double* scores) {
  using Piece = typename DualPiece<Width>::Type;
  constexpr int kPieces = Width * sizeof(double) / sizeof(Piece);
  constexpr std::int64_t kEntriesAhead = 32;
  constexpr int kSecondLevel = 2;  // that cache can wait for more lines at once
  const std::int64_t size = row.size;
  with_dual_row(row, [&](const auto* indices, const auto* values) {
    const auto column = [&](std::int64_t at) { return weights + (std::int64_t{indices[at]} * Width); };
    const auto take = [&](std::int64_t at, Piece* sums) {
      if (Width > 1 && at + kEntriesAhead < size) {
        __builtin_prefetch(column(at + kEntriesAhead), 0, kSecondLevel);
        if (Width > 8) __builtin_prefetch(column(at + kEntriesAhead) + 8, 0, kSecondLevel);
      }
      const auto* pieces = reinterpret_cast<const Piece*>(column(at));
      for (int piece = 0; piece < kPieces; ++piece) sums[piece] += rounded_product(pieces[piece], values[at]);
    };
    Piece even[kPieces] = {};
    Piece odd[kPieces] = {};
    std::int64_t at = 0;
    for (; at + 1 < size; at += 2) {
      take(at, even);
      take(at + 1, odd);
    }
    if (at < size) take(at, even);
    for (int piece = 0; piece < kPieces; ++piece) reinterpret_cast<Piece*>(scores)[piece] = even[piece] + odd[piece];
  });
}

template <int Width>
void dual_lanes_add(const DualRow& row, const double* scales, double* weights) {
  using Piece = typename DualPiece<Width>::Type;
  constexpr int kPieces = Width * sizeof(double) / sizeof(Piece);
  const std::int64_t size = row.size;
  Piece factors[kPieces];
  for (int piece = 0; piece < kPieces; ++piece) factors[piece] = reinterpret_cast<const Piece*>(scales)[piece];
  with_dual_row(row, [&](const auto* indices, const auto* values) {
    for (std::int64_t at = 0; at < size; ++at) {
      auto* pieces = reinterpret_cast<Piece*>(weights + (std::int64_t{indices[at]} * Width));
      const double value = values[at];
      for (int piece = 0; piece < kPieces; ++piece) pieces[piece] += rounded_product(factors[piece], value);
    }
  });
}

template <int Width>
inline constexpr DualLaneKernels kDualLanes{Width, dual_lanes_dot<Width>, dual_lanes_add<Width>};

inline constexpr DualKernels kDualKernels{
    {kDualLanes<1>, kDualLanes<2>, kDualLanes<4>, kDualLanes<8>, kDualLanes<kMaxDualLanes>}, &kKernelSvmKernels};

}  // namespace
}  // namespace parlearn::kernels
