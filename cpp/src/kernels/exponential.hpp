#pragma once
// Exponentials and logarithms by polynomials: rough ones in float, and ones that are good to a few roundings in double.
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

/// e^power, for a power of at most 0. It is 0 below -708, where it would be denormal.
[[gnu::always_inline]] inline Doubles exp_of_negative(Doubles power) {
  using Longs = std::uint64_t __attribute__((vector_size(sizeof(Doubles))));
  constexpr double kRounder = 0x1.8p52 + 1023;       // adding it leaves the biased exponent in the low bits
  constexpr double kLogOfTwoHead = 0x1.62e42feep-1;  // short, so that its product with an exponent is exact
  constexpr double kLogOfTwoTail = 0x1.a39ef35793c76p-33;
  const Doubles shifted = (power * 1.4426950408889634) + kRounder;
  const Doubles whole = shifted - kRounder;
  const Doubles rest = (power - (whole * kLogOfTwoHead)) - (whole * kLogOfTwoTail);
  // Taylor's series to the 13th power, as two chains: 1 + x + x^2 (even + x odd).
  const Doubles square = rest * rest;
  Doubles even = (1.0 / 479001600) - Doubles{};
  Doubles odd = (1.0 / 6227020800) - Doubles{};
  constexpr double kFactorials[] = {3628800, 39916800, 40320, 362880, 720, 5040, 24, 120, 2, 6};
#pragma GCC unroll 5
  for (int at = 0; at < 10; at += 2) {
    even = multiply_add(even, square, (1 / kFactorials[at]) - Doubles{});
    odd = multiply_add(odd, square, (1 / kFactorials[at + 1]) - Doubles{});
  }
  const Doubles fraction = 1 + multiply_add(square, multiply_add(rest, odd, even), rest);
  return power < -708 ? Doubles{} : fraction * reinterpret_cast<Doubles>(reinterpret_cast<Longs>(shifted) << 52);
}

/// log(1 + value), for a value from 0 to 1: 2 atanh(s) with s = (x - 1) / (x + 1), where x is 1 + value or half of it.
[[gnu::always_inline]] inline Doubles log1p_of_fraction(Doubles value) {
  const auto halves = value > 0.41421356237309503;
  const Doubles ratio = (halves ? value - 1 : value) / (halves ? value + 3 : value + 2);
  const Doubles square = ratio * ratio;
  Doubles series = (2.0 / 21) - Doubles{};
#pragma GCC unroll 10
  for (int power = 19; power > 0; power -= 2) series = multiply_add(series, square, (2.0 / power) - Doubles{});
  return multiply_add(ratio, series, halves ? 0.6931471805599453 - Doubles{} : Doubles{});
}

}  // namespace
}  // namespace parlearn::kernels
