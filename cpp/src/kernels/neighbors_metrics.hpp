#pragma once
// Bounds on Minkowski distances of any power, and counts of differing bits.
#include <cstdint>

#include "kernels/exponential.hpp"
#include "kernels/neighbors_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {
namespace neighbors {

inline Vec narrowed(Doubles low, Doubles high) {
#ifdef __AVX512F__
  const Vec half = _mm512_maskz_insertf32x8(0xFFFF, Vec{}, _mm512_maskz_cvtpd_ps(0xFF, low), 0);
  return _mm512_maskz_insertf32x8(0xFFFF, half, _mm512_maskz_cvtpd_ps(0xFF, high), 1);
#elif defined(__AVX2__)
  return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
#else
  return Vec{static_cast<float>(low[0]), static_cast<float>(low[1]), static_cast<float>(high[0]),
             static_cast<float>(high[1])};
#endif
}

// With m the largest scaled gap g, the distance is m (sum (g / m)^p)^(1 / p), in which nothing overflows float32.
inline void minkowski_bounds(const double* point, const Intervals& boxes, const MinkowskiNorm& norm, double* bounds) {
  constexpr double kInfinity = __builtin_inf();
  for (std::int64_t first = 0; first < boxes.count; first += kLanes) {
    const auto gap = [&](std::int64_t col, std::int64_t half) {
      const std::int64_t at = (col * boxes.stride) + first + (half * kDoubleLanes);
      return larger(larger(load(boxes.lows + at) - point[col], point[col] - load(boxes.highs + at)), Doubles{});
    };
    Doubles largest[2] = {};
    for (std::int64_t col = 0; col < norm.cols; ++col) {
      for (int half = 0; half < 2; ++half) largest[half] = larger(gap(col, half) * norm.scales[col], largest[half]);
    }
    const Doubles inverses[2] = {1 / larger(largest[0], 1e-300 - Doubles{}),
                                 1 / larger(largest[1], 1e-300 - Doubles{})};
    Vec total{};
    for (std::int64_t col = 0; col < norm.cols; ++col) {
      const double scale = norm.scales[col];
      const Vec ratio = narrowed(gap(col, 0) * scale * inverses[0], gap(col, 1) * scale * inverses[1]);
      total += ratio > 0x1p-100F ? exp2(smaller(norm.p * log2(ratio), Vec{})) : Vec{};
    }
    alignas(64) float roots[kLanes];
    store(roots, exp2(smaller(log2(larger(total, broadcast(1))) / norm.p, broadcast(100))));
    for (int half = 0; half < 2; ++half) {
      const Doubles bound = largest[half] * load_doubles(roots + (half * kDoubleLanes)) * norm.shrink;
      store(bounds + first + (half * kDoubleLanes), gap(0, half) < kInfinity ? bound : kInfinity - Doubles{});
    }
  }
}

using BitWords = std::uint32_t __attribute__((vector_size(4 * kLanes)));

inline BitWords load_bits(const void* from) {
  BitWords words;
  __builtin_memcpy(&words, from, sizeof words);
  return words;
}

inline BitWords count_ones(BitWords words) {
  words -= (words >> 1) & 0x55555555U;
  words = (words & 0x33333333U) + ((words >> 2) & 0x33333333U);
  words = (words + (words >> 4)) & 0x0F0F0F0FU;
  words += words >> 8;
  return (words + (words >> 16)) & 0x3FU;
}

inline std::int64_t next_bit_block(const BitScan& given, std::int64_t block, std::int64_t end, BitHits& hits) {
  constexpr std::int64_t kVectors = kBitBlock / kLanes;
  const BitScan scan = given;  // a copy cannot alias the hits
  for (; block < end; ++block) {
    const std::uint32_t* codes = scan.codes + (block * scan.n_words * scan.n_planes * kBitBlock);
    const std::uint32_t* query = scan.query;
    BitWords counts[kVectors] = {};
    for (std::int64_t word = 0; word < scan.n_words; ++word) {
      BitWords differs[kVectors];
#pragma GCC unroll 16
      for (BitWords& bits : differs) bits = BitWords{} + scan.unseen[word];
      for (std::int64_t plane = 0; plane < scan.n_planes; ++plane, ++query, codes += kBitBlock) {
#pragma GCC unroll 16
        for (std::int64_t at = 0; at < kVectors; ++at) differs[at] |= load_bits(codes + (at * kLanes)) ^ *query;
      }
#pragma GCC unroll 16
      for (std::int64_t at = 0; at < kVectors; ++at) counts[at] += count_ones(differs[at]);
    }
    std::uint64_t near = 0;
#pragma GCC unroll 16
    for (std::int64_t at = 0; at < kVectors; ++at) {
      const auto sizes = reinterpret_cast<Bits>(load_bits(scan.sizes + (block * kBitBlock) + (at * kLanes)));
      const Vec most = scan.base + (scan.slope * __builtin_convertvector(sizes, Vec));
      near |= lanes_at_least(most, __builtin_convertvector(reinterpret_cast<Bits>(counts[at]), Vec)) << (at * kLanes);
    }
    if (near == 0) continue;
    hits.near = near;
#pragma GCC unroll 16
    for (std::int64_t at = 0; at < kVectors; ++at) {
      const BitWords count = counts[at];
      __builtin_memcpy(hits.counts + (at * kLanes), &count, sizeof count);
    }
    break;
  }
  return block;
}

}  // namespace neighbors
}  // namespace
}  // namespace parlearn::kernels
