#pragma once
// The vector type, as wide as the instruction set that this file is compiled for.
// Everything here has internal linkage: a shared inline function would leak wide instructions into the baseline.
#include <cstdint>

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace parlearn::kernels {
namespace {

#ifdef __AVX512F__
inline constexpr std::int64_t kLanes = 16;
#elif defined(__AVX2__)
inline constexpr std::int64_t kLanes = 8;
#else
inline constexpr std::int64_t kLanes = 4;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr std::int64_t kRegisters = 32;
#else
inline constexpr std::int64_t kRegisters = 16;
#endif

using Vec = float __attribute__((vector_size(4 * kLanes)));
using Vec4 = float __attribute__((vector_size(16)));
// Unaligned types are for the loads and stores of this file alone, since a compiler that loses the attribute emits
// aligned moves, which fault. Clang ignores it on the right of an alias, and GCC drops it from a type that it deduces.
using UnalignedVec4 [[gnu::aligned(4), gnu::may_alias]] = float __attribute__((vector_size(16)));
using UnalignedVec [[gnu::aligned(4)]] = float __attribute__((vector_size(4 * kLanes)));
static_assert(alignof(UnalignedVec4) == 4 && alignof(UnalignedVec) == 4);

inline Vec load(const float* from) { return *reinterpret_cast<const UnalignedVec*>(from); }
inline void store(float* to, Vec value) { *reinterpret_cast<UnalignedVec*>(to) = value; }
inline Vec4 load_four(const void* from) { return *static_cast<const UnalignedVec4*>(from); }
inline void store_four(void* to, Vec4 value) { *static_cast<UnalignedVec4*>(to) = value; }
/// Keeps the compiler from loading the value again for each use, or turning a copy into a call.
inline Vec load_once(const float* from) {
  Vec value = load(from);
#ifdef __x86_64__
  asm("" : "+x"(value));
#endif
  return value;
}
inline Vec broadcast(float value) { return value - Vec{}; }
template <class V>
[[gnu::always_inline]] inline V larger(V left, V right) {
  return left > right ? left : right;
}
template <class V>
[[gnu::always_inline]] inline V smaller(V left, V right) {
  return left < right ? left : right;
}
inline Vec at_least_zero(Vec value) { return value < 0 ? Vec{} : value; }

/// Four of the eight lanes of `left` followed by `right`.
template <int A, int B, int C, int D>
inline Vec4 pick(Vec4 left, Vec4 right) {
#ifdef __clang__
  return __builtin_shufflevector(left, right, A, B, C, D);
#else
  using Lanes = std::int32_t __attribute__((vector_size(16)));
  return __builtin_shuffle(left, right, Lanes{A, B, C, D});
#endif
}

/// Adds the vector's groups of four lanes.
inline Vec4 fold_to_four(Vec value) {
#ifdef __AVX512F__
  const __m256 half = _mm512_maskz_extractf32x8_ps(0xFF, value, 0) + _mm512_maskz_extractf32x8_ps(0xFF, value, 1);
  return _mm256_castps256_ps128(half) + _mm256_extractf128_ps(half, 1);
#elif defined(__AVX2__)
  return _mm256_castps256_ps128(value) + _mm256_extractf128_ps(value, 1);
#else
  return value;
#endif
}

inline float sum(Vec value) {
  const Vec4 four = fold_to_four(value);
  const Vec4 two = four + pick<2, 3, 2, 3>(four, four);
  return two[0] + two[1];
}

struct FourPairs {
  Vec4 firsts;
  Vec4 seconds;
};

/// Reads the 8-byte pairs of floats at four indices. Plain loads beat gather instructions on many processors.
inline FourPairs gather_pairs(const void* pairs, const std::int32_t* indices) {
  const auto pair = [=](int lane) { return static_cast<const float*>(pairs) + (2 * std::int64_t{indices[lane]}); };
#ifdef __x86_64__
  const auto two = [=](int lane) {
    const __m128 low = _mm_castsi128_ps(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(pair(lane))));
    return _mm_loadh_pi(low, reinterpret_cast<const __m64*>(pair(lane + 1)));
  };
  const __m128 low = two(0);
  const __m128 high = two(2);
  return {_mm_shuffle_ps(low, high, 0x88), _mm_shuffle_ps(low, high, 0xDD)};
#else
  return {Vec4{pair(0)[0], pair(1)[0], pair(2)[0], pair(3)[0]}, Vec4{pair(0)[1], pair(1)[1], pair(2)[1], pair(3)[1]}};
#endif
}

/// Correctly rounded, unlike the reciprocal estimates, whose bits differ between processor makers.
inline Vec4 square_root(Vec4 value) {
#ifdef __x86_64__
  return _mm_sqrt_ps(value);
#elif defined(__aarch64__)
  return vsqrtq_f32(value);
#else
  return Vec4{__builtin_sqrtf(value[0]), __builtin_sqrtf(value[1]), __builtin_sqrtf(value[2]),
              __builtin_sqrtf(value[3])};
#endif
}

/// a * b + c, fused wherever the instruction set can. Left to the compiler, that may differ from loop to loop.
inline Vec multiply_add(Vec a, Vec b, Vec c) {
#ifdef __AVX512F__
  return _mm512_fmadd_ps(a, b, c);
#elif defined(__AVX2__)
  return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f32(c, a, b);
#else
  return (a * b) + c;
#endif
}

/// Bit i is set if value[i] >= limit[i], which NaN never is.
inline std::uint64_t lanes_at_least(Vec value, Vec limit) {
#ifdef __AVX512F__
  return _mm512_cmp_ps_mask(value, limit, _CMP_GE_OQ);
#elif defined(__AVX2__)
  return static_cast<unsigned>(_mm256_movemask_ps(_mm256_cmp_ps(value, limit, _CMP_GE_OQ)));
#elif defined(__x86_64__)
  return static_cast<unsigned>(_mm_movemask_ps(_mm_cmpge_ps(value, limit)));
#elif defined(__aarch64__)
  return vaddvq_u32(vcgeq_f32(value, limit) & uint32x4_t{1, 2, 4, 8});
#else
  const auto holds = value >= limit;
  return (holds[0] & 1) | (holds[1] & 2) | (holds[2] & 4) | (holds[3] & 8);
#endif
}

inline constexpr std::int64_t kDoubleLanes = kLanes / 2;
using Doubles = double __attribute__((vector_size(4 * kLanes)));
using UnalignedDoubles [[gnu::aligned(8)]] = double __attribute__((vector_size(4 * kLanes)));

inline Doubles load(const double* from) { return *reinterpret_cast<const UnalignedDoubles*>(from); }
inline void store(double* to, Doubles value) { *reinterpret_cast<UnalignedDoubles*>(to) = value; }

inline Doubles load_once(const double* from) {
  Doubles value = load(from);
#ifdef __x86_64__
  asm("" : "+x"(value));
#endif
  return value;
}
inline Doubles multiply_add(Doubles a, Doubles b, Doubles c) {
#ifdef __AVX512F__
  return _mm512_fmadd_pd(a, b, c);
#elif defined(__AVX2__)
  return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f64(c, a, b);
#else
  return (a * b) + c;
#endif
}

template <class Real>
inline constexpr std::int64_t kLanesOf = sizeof(Vec) / sizeof(Real);

/// Reads kDoubleLanes values of either type.
inline Doubles load_doubles(const double* from) { return load(from); }
inline Doubles load_doubles(const float* from) {
#ifdef __AVX512F__
  return _mm512_maskz_cvtps_pd(0xFF, _mm256_loadu_ps(from));
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
  return Doubles{from[0], from[1]};
#endif
}

/// Rounds to float, and writes kDoubleLanes values.
inline void store_narrowed(float* to, Doubles value) {
  using Floats = float __attribute__((vector_size(4 * kDoubleLanes)));
  const Floats narrow = __builtin_convertvector(value, Floats);
  __builtin_memcpy(to, &narrow, sizeof narrow);
}

inline double sum(Doubles value) {
  double total = value[0];
  for (int lane = 1; lane < kDoubleLanes; ++lane) total += value[lane];
  return total;
}

/// 2 kLanes 16-bit words, whose arithmetic wraps round.
using Words = std::uint16_t __attribute__((vector_size(4 * kLanes)));
using UnalignedWords [[gnu::aligned(2)]] = std::uint16_t __attribute__((vector_size(4 * kLanes)));

inline Words load(const std::uint16_t* from) { return *reinterpret_cast<const UnalignedWords*>(from); }
inline void store(std::uint16_t* to, Words value) { *reinterpret_cast<UnalignedWords*>(to) = value; }

/// Repeats two words. Unlike one word, they can be broadcast by a load alone.
inline Words broadcast_two_words(std::uint32_t words) {
  using Pairs = std::uint32_t __attribute__((vector_size(4 * kLanes)));
  return reinterpret_cast<Words>(Pairs{} + words);
}

/// In each word, low byte * low byte + high byte * high byte. The result must fit a signed word.
inline Words multiply_byte_pairs(Words unsigned_bytes, Words signed_bytes) {
#ifdef __AVX512F__
  return reinterpret_cast<Words>(
      _mm512_maddubs_epi16(reinterpret_cast<__m512i>(unsigned_bytes), reinterpret_cast<__m512i>(signed_bytes)));
#elif defined(__AVX2__)
  return reinterpret_cast<Words>(
      _mm256_maddubs_epi16(reinterpret_cast<__m256i>(unsigned_bytes), reinterpret_cast<__m256i>(signed_bytes)));
#else
  using SignedWords = std::int16_t __attribute__((vector_size(4 * kLanes)));
  const auto high_byte = [](Words words) { return reinterpret_cast<Words>(reinterpret_cast<SignedWords>(words) >> 8); };
  return ((unsigned_bytes & 0xFF) * high_byte(signed_bytes << 8)) + ((unsigned_bytes >> 8) * high_byte(signed_bytes));
#endif
}

/// Reads kLanes words as signed numbers.
inline Vec load_signed_words(const std::uint16_t* from) {
#ifdef __AVX512F__
  const __m256i words = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
  return _mm512_maskz_cvtepi32_ps(0xFFFF, _mm512_maskz_cvtepi16_epi32(0xFFFF, words));
#elif defined(__AVX2__)
  return _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
#elif defined(__x86_64__)
  const __m128i words = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(from));
  return _mm_cvtepi32_ps(_mm_srai_epi32(_mm_unpacklo_epi16(words, words), 16));
#else
  using FourWords [[gnu::aligned(2)]] = std::int16_t __attribute__((vector_size(8)));
  using FourIntegers = std::int32_t __attribute__((vector_size(16)));
  return __builtin_convertvector(__builtin_convertvector(*reinterpret_cast<const FourWords*>(from), FourIntegers), Vec);
#endif
}

}  // namespace
}  // namespace parlearn::kernels
