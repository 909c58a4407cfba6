#pragma once
// Selecting from the distance tile the pairs that may be neighbours.
#include <cstdint>

#include "kernels/distance_tile.hpp"
#include "kernels/neighbors_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {
namespace neighbors {

template <class V>
V larger(V a, V b) {
  return a > b ? a : b;
}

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
      // Only plain unrolled loops may touch the sums, or the compiler keeps them in memory throughout.
      alignas(64) float scores[kTileRows][kTileLanes];
      std::uint32_t near_rows = 0;
#pragma GCC unroll 8
      for (std::int64_t row = 0; row < kTileRows; ++row) {
        Vec best = sums[row][0] - load(scan.half_norms + first);
#pragma GCC unroll 4
        for (std::int64_t vector = 0; vector < kTileVectors; ++vector) {
          const Vec score = sums[row][vector] - load(scan.half_norms + first + (vector * kLanes));
          store(&scores[row][vector * kLanes], score);
          best = vector == 0 ? score : larger(score, best);
        }
        near_rows |= lanes_at_least(best, broadcast(scan.floors[top + row])) != 0 ? 1U << row : 0;
      }
      for (; near_rows != 0; near_rows &= near_rows - 1) {
        const int row = __builtin_ctz(near_rows);
        std::uint64_t near = 0;
        for (std::int64_t lane = 0; lane < kTileLanes; lane += kLanes) {
          near |= lanes_at_least(load(&scores[row][lane]), broadcast(scan.floors[top + row])) << lane;
        }
        for (; near != 0; near &= near - 1) {
          const int lane = __builtin_ctzll(near);
          *hit++ = {-2 * scores[row][lane], static_cast<std::uint16_t>(top + row),
                    static_cast<std::uint16_t>(first + lane)};
        }
      }
    }
  }
  return hit - hits;
}

}  // namespace neighbors
}  // namespace
}  // namespace parlearn::kernels
