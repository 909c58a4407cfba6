#pragma once
// Powers of two and their logarithms, by minimax polynomials.
#include <cstdint>

#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

using Bits = std::int32_t __attribute__((vector_size(4 * kLanes)));

inline constexpr int kMantissaBits = 23;
inline constexpr std::int32_t kBitsOfOne = 0x3F800000;

/// 2^power, within 3e-6 of it, for a power up to 127. Powers below -125 count as -125.
inline Vec exp2(Vec power) {
  constexpr float kRounder = 0x1.8p23F;  // adding it leaves the nearest integer in the low bits
  const Vec bounded = larger(power, broadcast(-125));
  const Vec shifted = bounded + kRounder;
  const Vec rest = bounded - (shifted - kRounder);
  const Vec fraction =
      1 + (rest * (0.6931241931F + (rest * (0.2402409839F + (rest * (0.0559064268F + (rest * 0.009582867F)))))));
  return reinterpret_cast<Vec>(reinterpret_cast<Bits>(fraction) + (reinterpret_cast<Bits>(shifted) << kMantissaBits));
}

/// log2(value), within 6e-5 of it in proportion, for a finite value of at least 1. It is exact at powers of two.
inline Vec log2(Vec value) {
  const Bits bits = reinterpret_cast<Bits>(value);
  const Vec whole = __builtin_convertvector((bits - kBitsOfOne) >> kMantissaBits, Vec);
  const Vec rest = reinterpret_cast<Vec>((bits & ((1 << kMantissaBits) - 1)) | kBitsOfOne) - 1;
  const Vec tail = 0.4418982F + (rest * (-0.22711851F + (rest * 0.05965109F)));
  return whole + (rest * (1.4426132F + (rest * (-0.71698726F + (rest * tail)))));
}

}  // namespace
}  // namespace parlearn::kernels
