#pragma once
// The register tile of k-means and of nearest neighbours. It leaves its sums in registers, for the caller to select
// from. Either side of a search can be the packed one; lanes then belong to its rows.
#include <cstdint>

#include "kernels/distance_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {

// With the operands, kTileRows rows of this many vectors fill the registers.
inline constexpr std::int64_t kTileVectors = kRegisters / 8;
inline constexpr std::int64_t kTileColumns = kTileVectors * kLanes;

using TileSums = Vec[kTileRows][kTileVectors];

/// Where the tile that begins with packed row `first`, a multiple of kTileColumns, finds its lanes.
inline const float* tile_lanes(const float* panels, std::int64_t first, std::int64_t cols) {
  return panels + (first / kPanelRows * kPanelRows * cols) + (first % kPanelRows);
}

/// Lane l of sums[r][v] becomes starts[r] + (plain row r) . (packed row v * kLanes + l), summed in order of column.
/// `lanes` is from tile_lanes, and `rows` are kTileRows plain rows, `stride` apart.
[[gnu::always_inline]] inline void distance_tile(const float* lanes, const float* rows, std::int64_t stride,
                                                 std::int64_t cols, const float* starts, TileSums& sums) {
#pragma GCC unroll 32
  for (std::int64_t at = 0; at < kTileRows * kTileVectors; ++at) {
    sums[at / kTileVectors][at % kTileVectors] = broadcast(starts[at / kTileVectors]);
  }
  std::int64_t left_over = cols;
  do {
    Vec packed[kTileVectors];
#pragma GCC unroll 4
    for (std::int64_t vector = 0; vector < kTileVectors; ++vector) {
      packed[vector] = load_once(tile_lanes(lanes, vector * kLanes, cols));
    }
#pragma GCC unroll 8
    for (std::int64_t row = 0; row < kTileRows; ++row) {
      const Vec value = broadcast(rows[row * stride]);
#pragma GCC unroll 4
      for (std::int64_t vector = 0; vector < kTileVectors; ++vector) {
        sums[row][vector] = multiply_add(value, packed[vector], sums[row][vector]);
      }
    }
    lanes += kPanelRows;
    ++rows;
  } while (--left_over > 0);
}

}  // namespace
}  // namespace parlearn::kernels
