#pragma once
// Included ahead of the kernels, this compiles their AVX-512 branches for AVX2, for scripts/emulate. The compiler
// splits the wide vectors, and each intrinsic becomes a loop over its lanes. Only loads are ever given a partial mask.
#include <immintrin.h>

namespace avx512_emulation {
namespace {

template <class Lane, int Bytes = 64>
using Vector [[gnu::vector_size(Bytes)]] = Lane;

template <class Lane, int Bytes = 64, class Function>
Vector<Lane, Bytes> from_lanes(const Function& lane_at) {
  Vector<Lane, Bytes> result{};
  for (unsigned lane = 0; lane < Bytes / sizeof(Lane); ++lane) result[lane] = static_cast<Lane>(lane_at(lane));
  return result;
}

template <class Values>
unsigned compare(Values left, Values right, int predicate) {
  unsigned mask = 0;
  for (unsigned lane = 0; lane < sizeof(left) / sizeof(left[0]); ++lane) {
    const bool less = left[lane] < right[lane];
    const bool equal = left[lane] == right[lane];
    const bool greater = left[lane] > right[lane];
    // The predicates' low four bits: EQ, LT, LE, UNORD, NEQ, NLT, NLE, ORD, and then each with the other answer to NaN.
    const bool if_ordered[] = {equal, less, less || equal, false, !equal, !less, greater, true};
    const bool if_nan = ((predicate & 7) >= 3 && (predicate & 7) <= 6) != ((predicate & 8) != 0);
    mask |= static_cast<unsigned>(less || equal || greater ? if_ordered[predicate & 7] : if_nan) << lane;
  }
  return mask;
}

template <class Part>
__m512 insert(__m512 whole, Part part, int place) {
  __builtin_memcpy(reinterpret_cast<char*>(&whole) + (place * sizeof(part)), &part, sizeof(part));
  return whole;
}

// Adds the products of neighbouring lanes, with saturation.
template <class Sum, class Left, class Right>
__m512i multiply_add(__m512i left, __m512i right, long bound) {
  const auto a = reinterpret_cast<Vector<Left>>(left);
  const auto b = reinterpret_cast<Vector<Right>>(right);
  return reinterpret_cast<__m512i>(from_lanes<Sum>([&](unsigned lane) {
    const long sum = (long{a[2 * lane]} * b[2 * lane]) + (long{a[(2 * lane) + 1]} * b[(2 * lane) + 1]);
    return sum >= bound ? bound - 1 : (sum < -bound ? -bound : sum);
  }));
}

inline __m512 fma(__m512 a, __m512 b, __m512 c) {
  return from_lanes<float>([&](unsigned lane) { return __builtin_fmaf(a[lane], b[lane], c[lane]); });
}
inline __m512d fma(__m512d a, __m512d b, __m512d c) {
  return from_lanes<double>([&](unsigned lane) { return __builtin_fma(a[lane], b[lane], c[lane]); });
}
inline __m512 sqrt(__m512 values) {
  return from_lanes<float>([&](unsigned lane) { return __builtin_sqrtf(values[lane]); });
}
template <class Lane>
Vector<Lane> masked_load(unsigned mask, const Lane* from) {
  return from_lanes<Lane>([&](unsigned lane) { return ((mask >> lane) & 1U) != 0 ? from[lane] : 0; });
}
template <class Part, class Whole>
Part extract(Whole whole, int place) {
  Part part;
  __builtin_memcpy(&part, reinterpret_cast<const char*>(&whole) + (place * sizeof(part)), sizeof(part));
  return part;
}
template <class To, class From, class Values>
auto convert(Values values) {
  constexpr int kLanes = sizeof(Values) / sizeof(From);
  const auto from = reinterpret_cast<Vector<From, sizeof(Values)>>(values);
  return from_lanes<To, kLanes * sizeof(To)>([&](unsigned lane) { return from[lane]; });
}

}  // namespace
}  // namespace avx512_emulation

#define __AVX512F__ 1
#define asm(...)
#define _mm512_cmp_pd_mask avx512_emulation::compare
#define _mm512_cmp_ps_mask avx512_emulation::compare
#define _mm512_fmadd_pd avx512_emulation::fma
#define _mm512_fmadd_ps avx512_emulation::fma
#define _mm512_insertf32x4 avx512_emulation::insert
#define _mm512_maskz_insertf32x8(mask, ...) avx512_emulation::insert(__VA_ARGS__)
#define _mm512_zextps128_ps512(part) avx512_emulation::insert(__m512{}, part, 0)
#define _mm512_maskz_extractf32x8_ps(mask, ...) avx512_emulation::extract<__m256>(__VA_ARGS__)
#define _mm512_maskz_extractf64x4_pd(mask, ...) avx512_emulation::extract<__m256d>(__VA_ARGS__)
#define _mm512_maskz_loadu_pd avx512_emulation::masked_load
#define _mm512_maskz_loadu_ps avx512_emulation::masked_load
#define _mm512_maskz_sqrt_ps(mask, values) avx512_emulation::sqrt(values)
#define _mm512_madd_epi16(a, b) avx512_emulation::multiply_add<int, short, short>(a, b, 1L << 31)
#define _mm512_maddubs_epi16(a, b) avx512_emulation::multiply_add<short, unsigned char, signed char>(a, b, 1L << 15)
#define _mm512_set1_epi16(value) reinterpret_cast<__m512i>(avx512_emulation::Vector<short>{} + short{value})
#define _mm512_maskz_cvtepi16_epi32(mask, values) \
  reinterpret_cast<__m512i>(avx512_emulation::convert<int, short>(values))
#define _mm512_maskz_cvtepi32_ps(mask, values) avx512_emulation::convert<float, int>(values)
#define _mm512_maskz_cvtpd_ps(mask, values) avx512_emulation::convert<float, double>(values)
#define _mm512_maskz_cvtps_pd(mask, values) avx512_emulation::convert<double, float>(values)
