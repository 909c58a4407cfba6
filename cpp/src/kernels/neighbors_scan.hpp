#pragma once
// Selecting from the distance tile the pairs that may be neighbours.
#include <cstdint>

#include "kernels/distance_tile.hpp"
#include "kernels/neighbors_api.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {
namespace neighbors {

inline Vec absolute(Vec value) {
  using Bits = std::int32_t __attribute__((vector_size(sizeof(Vec))));
  return reinterpret_cast<Vec>(reinterpret_cast<Bits>(value) & 0x7FFFFFFF);
}

enum class KeyKind : std::uint8_t { kSquares, kAbsolutes, kLargest };

template <KeyKind Kind>
[[gnu::always_inline]] inline Vec with_difference(Vec key, Vec difference) {
  return Kind == KeyKind::kLargest ? larger(key, absolute(difference)) : key + absolute(difference);
}

/// As distance_tile, with minus half the Manhattan or Chebyshev distances for sums.
template <KeyKind Kind>
[[gnu::always_inline]] inline void difference_tile(const float* lanes, const float* rows, std::int64_t stride,
                                                   std::int64_t cols, TileSums& sums) {
#pragma GCC unroll 4
  for (std::int64_t vector = 0; vector < kTileVectors; ++vector) {
    const float* column = tile_lanes(lanes, vector * kLanes, cols);
    Vec parts[kTileRows] = {};
    for (std::int64_t col = 0; col < cols; ++col) {
      const Vec packed = load_once(column + (col * kPanelRows));
#pragma GCC unroll 8
      for (std::int64_t row = 0; row < kTileRows; ++row) {
        parts[row] = with_difference<Kind>(parts[row], packed - rows[(row * stride) + col]);
      }
    }
#pragma GCC unroll 8
    for (std::int64_t row = 0; row < kTileRows; ++row) sums[row][vector] = -0.5F * parts[row];
  }
}

/// Lists the points from `first` on whose scores, which are minus half their bounds, reach the query's floor.
template <std::int64_t Count>
[[gnu::always_inline]] inline Hit* add_hits(const float (&scores)[Count], float floor, std::int64_t query,
                                            std::int64_t first, Hit* hit) {
  std::uint64_t near = 0;
  for (std::int64_t lane = 0; lane < Count; lane += kLanes) {
    near |= lanes_at_least(load(scores + lane), broadcast(floor)) << lane;
  }
  for (; near != 0; near &= near - 1) {
    const int lane = __builtin_ctzll(near);
    *hit++ = {-2 * scores[lane], static_cast<std::uint16_t>(query), static_cast<std::uint16_t>(first + lane)};
  }
  return hit;
}

/// One query's row of the tile, with the same sums. It is for queries that would leave most of a tile empty.
template <KeyKind Kind>
Hit* scan_one_query(const LeafScan& scan, std::int64_t query, Hit* hit) {
  constexpr bool kIsSquared = Kind == KeyKind::kSquares;
  constexpr std::int64_t kVectors = kLanes > 4 ? kBlockRows / kLanes : 8;
  const float* values = scan.queries + (query * scan.stride);
  for (std::int64_t first = 0; first < scan.n_points; first += kVectors * kLanes) {
    const float* lanes = tile_lanes(scan.panels, first, scan.cols);
    Vec sums[kVectors];
#pragma GCC unroll 8
    for (Vec& sum : sums) sum = broadcast(kIsSquared ? scan.starts[query] : 0);
    for (std::int64_t col = 0; col < scan.cols; ++col, lanes += kPanelRows) {
      const Vec value = broadcast(values[col]);
#pragma GCC unroll 8
      for (std::int64_t vector = 0; vector < kVectors; ++vector) {
        const Vec packed = load(tile_lanes(lanes, vector * kLanes, scan.cols));
        sums[vector] = kIsSquared ? multiply_add(value, packed, sums[vector])
                                  : with_difference<Kind>(sums[vector], packed - value);
      }
    }
    alignas(64) float scores[kVectors * kLanes];
#pragma GCC unroll 8
    for (std::int64_t lane = 0; lane < kVectors * kLanes; lane += kLanes) {
      store(scores + lane, ((kIsSquared ? 1 : -0.5F) * sums[lane / kLanes]) - load(scan.half_norms + first + lane));
    }
    hit = add_hits(scores, scan.floors[query], query, first, hit);
  }
  return hit;
}

template <KeyKind Kind>
std::int64_t scan_leaf(const LeafScan& given, Hit* hits) {
  const LeafScan scan = given;  // a copy cannot alias the hits
  const std::int64_t left_over = scan.n_queries % kTileRows;
  const std::int64_t n_tiled = scan.n_queries - (left_over <= 2 ? left_over : 0);
  Hit* hit = hits;
  for (std::int64_t first = 0; first < scan.n_points; first += kTileColumns) {
    const float* lanes = tile_lanes(scan.panels, first, scan.cols);
    for (std::int64_t top = 0; top < n_tiled; top += kTileRows) {
      const float* rows = scan.queries + (top * scan.stride);
      TileSums sums;
      if constexpr (Kind == KeyKind::kSquares) {
        distance_tile(lanes, rows, scan.stride, scan.cols, scan.starts + top, sums);
      } else {
        difference_tile<Kind>(lanes, rows, scan.stride, scan.cols, sums);
      }
      // Only plain unrolled loops may touch the sums, or the compiler keeps them in memory throughout.
      alignas(64) float scores[kTileRows][kTileColumns];
      std::uint32_t near_rows = 0;
#pragma GCC unroll 8
      for (std::int64_t row = 0; row < kTileRows; ++row) {
        Vec best{};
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
        hit = add_hits(scores[row], scan.floors[top + row], top + row, first, hit);
      }
    }
  }
  for (std::int64_t query = n_tiled; query < scan.n_queries; ++query) hit = scan_one_query<Kind>(scan, query, hit);
  return hit - hits;
}

}  // namespace neighbors
}  // namespace
}  // namespace parlearn::kernels
