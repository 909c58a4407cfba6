#pragma once
// Selecting from the distance tile the pairs that may be neighbours.
#include <cstdint>

#include "kernels/distance_tile.hpp"
#include "kernels/neighbors_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {
namespace neighbors {

/// As distance_tile, with minus half the Manhattan distances for sums.
[[gnu::always_inline]] inline void manhattan_tile(const float* lanes, const float* rows, std::int64_t stride,
                                                  std::int64_t cols, TileSums& sums) {
  using Bits = std::int32_t __attribute__((vector_size(sizeof(Vec))));
#pragma GCC unroll 4
  for (std::int64_t vector = 0; vector < kTileVectors; ++vector) {
    const float* column = tile_lanes(lanes, vector * kLanes, cols);
    Vec parts[kTileRows] = {};
    for (std::int64_t col = 0; col < cols; ++col) {
      const Vec packed = load_once(column + (col * kPanelRows));
#pragma GCC unroll 8
      for (std::int64_t row = 0; row < kTileRows; ++row) {
        parts[row] += reinterpret_cast<Vec>(reinterpret_cast<Bits>(packed - rows[(row * stride) + col]) & 0x7FFFFFFF);
      }
    }
#pragma GCC unroll 8
    for (std::int64_t row = 0; row < kTileRows; ++row) sums[row][vector] = -0.5F * parts[row];
  }
}

// A score is minus half a bound.
template <bool IsSquared>
std::int64_t scan_leaf(const LeafScan& given, Hit* hits) {
  const LeafScan scan = given;  // a copy cannot alias the hits
  Hit* hit = hits;
  for (std::int64_t first = 0; first < scan.n_points; first += kTileLanes) {
    const float* lanes = tile_lanes(scan.panels, first, scan.cols);
    for (std::int64_t top = 0; top < scan.n_queries; top += kTileRows) {
      const float* rows = scan.queries + (top * scan.stride);
      TileSums sums;
      if constexpr (IsSquared) {
        distance_tile(lanes, rows, scan.stride, scan.cols, scan.starts + top, sums);
      } else {
        manhattan_tile(lanes, rows, scan.stride, scan.cols, sums);
      }
#pragma GCC unroll 8
      for (std::int64_t row = 0; row < kTileRows; ++row) {
        if (top + row >= scan.n_queries) break;
        const Vec floor = broadcast(-0.5F * scan.limits[top + row]);
        Vec best{};
#pragma GCC unroll 4
        for (std::int64_t vector = 0; vector < kTileVectors; ++vector) {
          sums[row][vector] -= load(scan.half_norms + first + (vector * kLanes));
          if (vector == 0) best = sums[row][0];
          best = sums[row][vector] > best ? sums[row][vector] : best;
        }
        if (__builtin_expect(lanes_at_least(best, floor) == 0, 1)) continue;
        alignas(64) float bounds[kTileLanes];
        std::uint64_t near = 0;
#pragma GCC unroll 4
        for (std::int64_t vector = 0; vector < kTileVectors; ++vector) {
          store(bounds + (vector * kLanes), -2 * sums[row][vector]);
          near |= lanes_at_least(sums[row][vector], floor) << (vector * kLanes);
        }
        for (; near != 0; near &= near - 1) {
          const int lane = __builtin_ctzll(near);
          *hit++ = {bounds[lane], static_cast<std::uint16_t>(top + row), static_cast<std::uint16_t>(first + lane)};
        }
      }
    }
  }
  return hit - hits;
}

}  // namespace neighbors
}  // namespace
}  // namespace parlearn::kernels
