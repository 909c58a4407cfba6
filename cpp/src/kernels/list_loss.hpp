#pragma once
// The sums over a list's scores in the loss of the feature rankers.
#include "kernels/list_loss_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {
namespace list_loss {

inline constexpr std::int64_t kVectors = kListStep / kDoubleLanes;
inline constexpr int kFractionBits = 52;
inline constexpr std::uint64_t kBias = 1023;

using DoubleBits = std::uint64_t __attribute__((vector_size(8 * kDoubleLanes)));

// Taylor's series for e^x, with |x| at most ln(2) / 2, is exact to rounding at 13 terms.
inline void powers(double* values, float* narrow, std::int64_t length) {
  constexpr double kRounder = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  for (std::int64_t at = 0; at < length; at += kDoubleLanes) {
    const Doubles value = load_doubles(values + at);
    const Doubles shifted = value + kRounder;
    const Doubles rest = (value - (shifted - kRounder)) * 0.6931471805599453;
    double coefficient = 1.0 / 479'001'600;  // 12!
    Doubles series = Doubles{} + coefficient;
#pragma GCC unroll 12
    for (int degree = 12; degree > 0; --degree) {
      coefficient *= degree;
      series = (series * rest) + coefficient;
    }
    const auto power = reinterpret_cast<Doubles>(reinterpret_cast<DoubleBits>(series) +
                                                 (reinterpret_cast<DoubleBits>(shifted) << kFractionBits));
    store(values + at, power);
    store_narrowed(narrow + at, power);
  }
}

// One logarithm, of the product. Its exponent is set aside before it can overflow.
inline double sum_of_logarithms(const double* powers, std::int64_t length, double factor, double max_bits) {
  const std::int64_t chunk = static_cast<std::int64_t>(1000 / max_bits) * kListStep;
  Doubles products[kVectors];
  for (Doubles& product : products) product = Doubles{} + 1;
  DoubleBits exponents{};
  for (std::int64_t first = 0; first < length; first += chunk) {
    const std::int64_t end = first + chunk < length ? first + chunk : length;
    for (std::int64_t at = first; at < end; at += kListStep) {
#pragma GCC unroll 8
      for (std::int64_t vector = 0; vector < kVectors; ++vector) {
        products[vector] *= 1 + (load_doubles(powers + at + (vector * kDoubleLanes)) * factor);
      }
    }
#pragma GCC unroll 8
    for (Doubles& product : products) {
      const DoubleBits exponent = (reinterpret_cast<DoubleBits>(product) >> kFractionBits) - kBias;
      exponents += exponent;
      product = reinterpret_cast<Doubles>(reinterpret_cast<DoubleBits>(product) - (exponent << kFractionBits));
    }
  }
  for (std::int64_t vector = 1; vector < kVectors; ++vector) products[0] *= products[vector];
  double product = 1;
  std::uint64_t exponent = 0;
  for (std::int64_t lane = 0; lane < kDoubleLanes; ++lane) {
    product *= products[0][lane];
    exponent += exponents[lane];
  }
  return static_cast<double>(exponent) + __builtin_log2(product);
}

inline double add_fractions(const float* powers, std::int64_t length, float own, float coefficient, float* slopes) {
  constexpr std::int64_t kChunk = 1024;  // few enough for a float sum
  double total = 0;
  for (std::int64_t first = 0; first < length; first += kChunk) {
    const std::int64_t end = first + kChunk < length ? first + kChunk : length;
    Vec sums{};
    for (std::int64_t at = first; at < end; at += kLanes) {
      const Vec power = load(powers + at);
      const Vec fraction = power / (power + own);
      store(slopes + at, load(slopes + at) + (coefficient * fraction));
      sums += fraction;
    }
    total += sum(sums);
  }
  return total;
}

inline double dot(const float* values, const double* weights, std::int64_t size) {
  Doubles even{};
  Doubles odd{};
  std::int64_t at = 0;
  for (; at + (2 * kDoubleLanes) <= size; at += 2 * kDoubleLanes) {
    even += load_doubles(values + at) * load_doubles(weights + at);
    odd += load_doubles(values + at + kDoubleLanes) * load_doubles(weights + at + kDoubleLanes);
  }
  double total = 0;
  for (; at < size; ++at) total += values[at] * weights[at];
  even += odd;
  for (std::int64_t lane = 0; lane < kDoubleLanes; ++lane) total += even[lane];
  return total;
}

inline void add_scaled(double* to, double factor, const float* from, std::int64_t size) {
  std::int64_t at = 0;
  for (; at + kDoubleLanes <= size; at += kDoubleLanes) {
    store(to + at, load(to + at) + (factor * load_doubles(from + at)));
  }
  for (; at < size; ++at) to[at] += factor * from[at];
}

}  // namespace list_loss

inline constexpr ListLossKernels kListLossKernels{list_loss::powers, list_loss::sum_of_logarithms,
                                                  list_loss::add_fractions, list_loss::dot, list_loss::add_scaled};

}  // namespace
}  // namespace parlearn::kernels
