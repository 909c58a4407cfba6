#pragma once
// Finding the nearest centres among rows and centres rounded to 16 bits, whose products are exact. AVX2 does them half
// as fast again as float32's. AVX-512 gains nothing, so it has no such kernel.
#include <cstdint>

#include "kernels/centers_api.hpp"
#include "kernels/centers_scan.hpp"

namespace parlearn::kernels {
namespace {
namespace centers {

#if defined(__AVX2__) && !defined(__AVX512F__)

using RoundedLanes = Bits[kMaxRoundedCols / 2][kTileVectors];

/// In each lane, the dot product of two pairs of 16-bit numbers.
inline Bits multiply_pairs(Bits left, Bits right) {
  return reinterpret_cast<Bits>(_mm256_madd_epi16(reinterpret_cast<__m256i>(left), reinterpret_cast<__m256i>(right)));
}

/// Rounds one vector of packed rows, or takes zeros where they are not usable. Returns half of each squared norm.
inline Bits round_lanes(const float* lanes, std::int64_t cols, float scale, Bits usable, std::int64_t vector,
                        RoundedLanes& pairs) {
  const auto rounded = [=](std::int64_t col) { return _mm256_cvtps_epi32(load(lanes + (col * kPanelRows)) * scale); };
  Bits norms{};
  for (std::int64_t col = 0; col < cols; col += 2) {
    const __m256i high = col + 1 < cols ? _mm256_slli_epi32(rounded(col + 1), 16) : __m256i{};
    const Bits pair = reinterpret_cast<Bits>(_mm256_blend_epi16(rounded(col), high, 0xAA)) & usable;
    pairs[col / 2][vector] = pair;
    norms += multiply_pairs(pair, pair);
  }
  return norms >> 1;
}

/// As distance_tile. `centers` holds kTileRows pairs for each pair of columns.
[[gnu::always_inline]] inline void rounded_tile(const RoundedLanes& pairs, const std::int16_t* centers,
                                                std::int64_t n_pairs, const std::int32_t* starts,
                                                Bits (&sums)[kTileRows][kTileVectors]) {
#pragma GCC unroll 8
  for (std::int64_t row = 0; row < kTileRows; ++row) sums[row][0] = sums[row][1] = Bits{} + starts[row];
  const Bits(*lanes)[kTileVectors] = pairs;
  do {
    Bits packed[kTileVectors] = {(*lanes)[0], (*lanes)[1]};
    asm("" : "+x"(packed[0]), "+x"(packed[1]));
#pragma GCC unroll 8
    for (std::int64_t row = 0; row < kTileRows; ++row) {
      std::int32_t pair = 0;
      __builtin_memcpy(&pair, centers + (2 * row), sizeof(pair));
#pragma GCC unroll 2
      for (std::int64_t vector = 0; vector < kTileVectors; ++vector) {
        Bits total = sums[row][vector] + multiply_pairs(Bits{} + pair, packed[vector]);
        asm("" : "+x"(total));  // one register is free for products
        sums[row][vector] = total;
      }
    }
    centers += 2 * kTileRows;
  } while (++lanes != pairs + n_pairs);
}

/// Apart from its caller, whose values would take the registers.
[[gnu::noinline]] inline void scan_rounded(const RoundedLanes& pairs, std::int64_t n_pairs,
                                           const RoundedCenters& centers, GridMaxima<Bits>& maxima) {
  for (std::int64_t top = 0; top < centers.count; top += kTileRows) {
    Bits sums[kTileRows][kTileVectors];
    rounded_tile(pairs, centers.values + (2 * top * n_pairs), n_pairs, centers.starts + top, sums);
    maxima.add(sums, top);
  }
}

inline void nearest_two_rounded(const PackedBlock& block, const RoundedCenters& centers, NearestTwo& nearest) {
  const std::int64_t n_pairs = (block.cols + 1) / 2;
  const float unit = 1 / centers.scale;
  for (std::int64_t first = 0; first < kBlockRows; first += kTileColumns) {
    RoundedLanes pairs;
    Bits usable[kTileVectors];
    Bits half_norms[kTileVectors];
    for (std::int64_t vector = 0; vector < kTileVectors; ++vector) {
      const std::int64_t at = first + (vector * kLanes);
      usable[vector] = load(block.norms + at) < centers.largest_norm;
      half_norms[vector] = round_lanes(tile_lanes(block.panels, at, block.cols), block.cols, centers.scale,
                                       usable[vector], vector, pairs);
    }
    GridMaxima<Bits> maxima(Bits{} + INT32_MIN);
    scan_rounded(pairs, n_pairs, centers, maxima);
    for (std::int64_t vector = 0; vector < kTileVectors; ++vector) {
      // Both half norms were rounded down, so a square is at most 2 too small.
      const auto square = [&](Bits sums) { return 2 * __builtin_convertvector(half_norms[vector] - sums, Vec); };
      const auto lower = [&](Bits sums) {
        return usable[vector] ? at_least_zero(roots(at_least_zero(square(sums))) - centers.error) * unit : Vec{};
      };
      const TopTwo<Bits> best = maxima.best_two(vector, centers.count);
      const std::int64_t at = first + (vector * kLanes);
      __builtin_memcpy(nearest.place + at, &best.place, sizeof(best.place));
      const Vec upper = (roots(square(best.first) + 2) + centers.error) * unit;
      store(nearest.upper + at, usable[vector] ? upper : broadcast(kInfinity));
      store(nearest.any + at, lower(best.first));
      store(nearest.others + at, lower(best.second));
    }
  }
}

#else
inline constexpr decltype(CenterKernels::nearest_two_rounded) nearest_two_rounded = nullptr;
#endif

}  // namespace centers
}  // namespace
}  // namespace parlearn::kernels
