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
using UnalignedVec = float __attribute__((vector_size(4 * kLanes), aligned(4)));

inline Vec load(const float* from) { return *reinterpret_cast<const UnalignedVec*>(from); }
inline void store(float* to, Vec value) { *reinterpret_cast<UnalignedVec*>(to) = value; }
inline Vec broadcast(float value) { return value - Vec{}; }
inline Vec at_least_zero(Vec value) { return value < 0 ? Vec{} : value; }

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
  const Vec4 two = four + Vec4{four[2], four[3], four[2], four[3]};
  return two[0] + two[1];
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

}  // namespace
}  // namespace parlearn::kernels
