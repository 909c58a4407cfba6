#pragma once
// Inner products of two sets of rows on a register tile. Lanes run along the rows, so neither side is transposed.
#include "kernels/dense_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {
namespace dense {

/// Reads a vector of Sum from values of either type.
template <class Sum, class Real>
[[gnu::always_inline]] inline auto load_as(const Real* from) {
  if constexpr (sizeof(Real) < sizeof(Sum)) {
    return load_doubles(from);
  } else {
    return load_once(from);
  }
}

/// The same for fewer values than a vector holds. The other lanes are 0, and their memory is not touched.
template <class Sum, class Real>
[[gnu::always_inline]] inline decltype(load(static_cast<Sum*>(nullptr))) load_first(const Real* from,
                                                                                    std::int64_t count) {
#ifdef __AVX512F__
  const auto mask = static_cast<__mmask16>((1U << count) - 1);
  if constexpr (sizeof(Sum) == 4) {
    return _mm512_maskz_loadu_ps(mask, from);
  } else if constexpr (sizeof(Real) == 8) {
    return _mm512_maskz_loadu_pd(static_cast<__mmask8>(mask), from);
  } else {
    return _mm512_maskz_cvtps_pd(0xFF, _mm512_maskz_extractf32x8_ps(0xFF, _mm512_maskz_loadu_ps(mask, from), 0));
  }
#elif defined(__AVX2__)
  const __m256i mask = _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count * sizeof(Real) / 4)),
                                          _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  if constexpr (sizeof(Sum) == 4) {
    return _mm256_maskload_ps(from, mask);
  } else if constexpr (sizeof(Real) == 8) {
    return _mm256_maskload_pd(from, mask);
  } else {
    return _mm256_cvtps_pd(_mm_maskload_ps(from, _mm256_castsi256_si128(mask)));
  }
#else
  if constexpr (sizeof(Sum) == 4) {
    return Vec{from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
  } else {
    return Doubles{from[0], 0};
  }
#endif
}

using TwoDoubles = double __attribute__((vector_size(16)));

[[gnu::always_inline]] inline TwoDoubles fold_to_two(Doubles value) {
#ifdef __AVX512F__
  const __m256d half = _mm512_maskz_extractf64x4_pd(0xFF, value, 0) + _mm512_maskz_extractf64x4_pd(0xFF, value, 1);
  return _mm256_castpd256_pd128(half) + _mm256_extractf128_pd(half, 1);
#elif defined(__AVX2__)
  return _mm256_castpd256_pd128(value) + _mm256_extractf128_pd(value, 1);
#else
  return value;
#endif
}

/// Adds up the lanes of each of four vectors, all in the same order.
[[gnu::always_inline]] inline void sum_four(Doubles a, Doubles b, Doubles c, Doubles d, double* totals) {
  const auto sum_two = [](TwoDoubles left, TwoDoubles right, double* to) {
    const TwoDoubles both = TwoDoubles{left[0], right[0]} + TwoDoubles{left[1], right[1]};
    __builtin_memcpy(to, &both, sizeof both);
  };
  sum_two(fold_to_two(a), fold_to_two(b), totals);
  sum_two(fold_to_two(c), fold_to_two(d), totals + 2);
}

[[gnu::always_inline]] inline void sum_four(Vec a, Vec b, Vec c, Vec d, float* totals) {
  const auto add_pairs = [](Vec4 left, Vec4 right) {
    return pick<0, 2, 4, 6>(left, right) + pick<1, 3, 5, 7>(left, right);
  };
  store_four(totals,
             add_pairs(add_pairs(fold_to_four(a), fold_to_four(b)), add_pairs(fold_to_four(c), fold_to_four(d))));
}

template <std::int64_t Rows, std::int64_t Cols, class Real, class Sum>
[[gnu::always_inline]] inline void dots_tile(const RowDots<Real, Sum>& dots, std::int64_t top, std::int64_t first) {
  using Vector = decltype(load(dots.right));
  constexpr std::int64_t kCells = (Rows * Cols + 3) / 4 * 4;
  const Real* left = dots.left + (top * dots.left_stride);
  const Sum* right = dots.right + (first * dots.right_stride);
  Vector sums[kCells];
#pragma GCC unroll 24
  for (std::int64_t cell = 0; cell < kCells; ++cell) sums[cell] = Vector{};
  // The shorter side of the tile stays in registers while the other passes through one.
  const auto add_products = [&](const auto& read) __attribute__((always_inline)) {
    constexpr bool kHoldsRows = Rows < Cols;
    constexpr std::int64_t kHeld = kHoldsRows ? Rows : Cols;
    Vector held[kHeld];
#pragma GCC unroll 4
    for (std::int64_t at = 0; at < kHeld; ++at) {
      held[at] = kHoldsRows ? read(left + (at * dots.left_stride)) : read(right + (at * dots.right_stride));
    }
#pragma GCC unroll 6
    for (std::int64_t other = 0; other < Rows * Cols / kHeld; ++other) {
      const Vector passing =
          kHoldsRows ? read(right + (other * dots.right_stride)) : read(left + (other * dots.left_stride));
#pragma GCC unroll 4
      for (std::int64_t at = 0; at < kHeld; ++at) {
        const std::int64_t cell = kHoldsRows ? (at * Cols) + other : (other * Cols) + at;
        sums[cell] = multiply_add(held[at], passing, sums[cell]);
      }
    }
  };
  const std::int64_t rest = dots.length & (kLanesOf<Sum> - 1);
  const std::int64_t whole = dots.length - rest;
  if (rest > 0) add_products([&](const auto* row) { return load_first<Sum>(row + whole, rest); });
  for (std::int64_t at = 0; at < whole; at += kLanesOf<Sum>) {
    add_products([&](const auto* row) { return load_as<Sum>(row + at); });
  }
  Sum totals[kCells];
#pragma GCC unroll 6
  for (std::int64_t cell = 0; cell < kCells; cell += 4) {
    sum_four(sums[cell], sums[cell + 1], sums[cell + 2], sums[cell + 3], totals + cell);
  }
#pragma GCC unroll 6
  for (std::int64_t row = 0; row < Rows; ++row) {
    if (dots.addends != nullptr) {
      const Sum* addends = dots.addends + ((top + row) * dots.addend_stride) + first;
#pragma GCC unroll 4
      for (std::int64_t col = 0; col < Cols; ++col) totals[(row * Cols) + col] += addends[col];
    }
    __builtin_memcpy(dots.out + ((top + row) * dots.out_stride) + first, totals + (row * Cols), Cols * sizeof(Sum));
  }
}

/// All of the left rows, against Cols of the right ones, which stay in the first-level cache meanwhile.
template <std::int64_t Cols, class Real, class Sum>
void dots_band(const RowDots<Real, Sum>& given, std::int64_t first) {
  const RowDots<Real, Sum> dots = given;  // a copy cannot alias the output
  constexpr std::int64_t kRows = Cols < 4 ? 4 : 3 * kRegisters / 16;
  std::int64_t top = 0;
  for (; top + kRows <= dots.left_rows; top += kRows) dots_tile<kRows, Cols>(dots, top, first);
  for (; top < dots.left_rows; ++top) dots_tile<1, Cols>(dots, top, first);
}

template <class Real, class Sum>
void row_dots(const RowDots<Real, Sum>& dots) {
  std::int64_t first = 0;
  for (; first + 4 <= dots.right_rows; first += 4) dots_band<4>(dots, first);
  if (dots.right_rows - first == 3) dots_band<3>(dots, first);
  if (dots.right_rows - first == 2) dots_band<2>(dots, first);
  if (dots.right_rows - first == 1) dots_band<1>(dots, first);
}

}  // namespace dense
}  // namespace
}  // namespace parlearn::kernels
