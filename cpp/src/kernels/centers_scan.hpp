#pragma once
// Finding the nearest centres in float32, with bounds that hold for the true distances.
#include <cstdint>

#include "kernels/centers_api.hpp"
#include "kernels/distance.hpp"
#include "kernels/distance_tile.hpp"
#include "kernels/exponential.hpp"

namespace parlearn::kernels {
namespace {
namespace centers {

inline constexpr float kInfinity = __builtin_inff();

inline Vec roots(Vec squares) {
#ifdef __AVX512F__
  return _mm512_maskz_sqrt_ps(0xFFFF, squares);
#elif defined(__AVX2__)
  return _mm256_sqrt_ps(squares);
#else
  return square_root(squares);
#endif
}

template <int Size = kLanes / 2>
[[gnu::always_inline]] inline float least_lane(Vec values) {
  if constexpr (Size == 0) {
    return values[0];
  } else {
    return least_lane<Size / 2>(smaller(values, pair_halves<Size, 1>(values, values)));
  }
}

/// In each lane, the two largest values so far, and where the largest came. Places must come in rising order.
template <class Values>
struct TopTwo {
  Values first;
  Values second;
  Bits place;

  [[gnu::always_inline]] void add(Values value, std::int64_t at) {
    const Bits here = Bits{} + static_cast<std::int32_t>(at);
    if constexpr (kLanes == 16) {
      place = value > first ? here : place;
    } else {
      place = larger(place, here & (value > first));  // without mask registers, a blend costs more
    }
    second = larger(second, value < first ? value : first);
    first = larger(first, value);
  }
};

/// The centres form a grid, of tiles by rows within a tile. Any centre but the best differs from it in one or the
/// other, so the best two follow from the maxima along both, at two operations for each sum rather than five.
template <class Values>
class GridMaxima {
 public:
  [[gnu::always_inline]] explicit GridMaxima(Values lowest) : lowest_(lowest) {
    for (std::int64_t vector = 0; vector < kTileVectors; ++vector) {
      by_tile_[vector] = {lowest, lowest, Bits{}};
      for (auto& row : by_row_) row[vector] = lowest;
    }
  }

  [[gnu::always_inline]] void add(const Values (&sums)[kTileRows][kTileVectors], std::int64_t top) {
    asm("" : "+m"(*this));  // the registers are the tile's
#pragma GCC unroll 4
    for (std::int64_t vector = 0; vector < kTileVectors; ++vector) {
      Values best = sums[0][vector];
#pragma GCC unroll 8
      for (std::int64_t row = 0; row < kTileRows; ++row) {
        by_row_[row][vector] = larger(sums[row][vector], by_row_[row][vector]);
        if (row > 0) best = larger(best, sums[row][vector]);
      }
      by_tile_[vector].add(best, top);
    }
    asm("" : "+m"(*this));
  }

  /// The place is below `count`, and is right unless the two are equal.
  [[nodiscard, gnu::always_inline]] TopTwo<Values> best_two(std::int64_t vector, std::int64_t count) const {
    TopTwo<Values> across{lowest_, lowest_, Bits{}};
    for (std::int64_t row = 0; row < kTileRows; ++row) across.add(by_row_[row][vector], row);
    const Bits last = Bits{} + static_cast<std::int32_t>(count - 1);
    const Bits found = by_tile_[vector].place + across.place;
    return {across.first, larger(across.second, by_tile_[vector].second), found < last ? found : last};
  }

 private:
  Values lowest_;
  TopTwo<Values> by_tile_[kTileVectors];
  Values by_row_[kTileRows][kTileVectors];
};

/// Turns the tile's sums for kLanes rows into bounds on distances.
class RowBounds {
 public:
  RowBounds(const PackedBlock& block, std::int64_t first) : growth_(1 / (1 - (2 * block.relative_slack))) {
    const Vec norms = load(block.norms + first);
    const Vec slack = (block.relative_slack * norms) + block.least_slack;
    usable_ = norms < block.largest_norm;
    lowered_norms_ = norms - (0.5F * slack);
    slack_ = 3 * slack;
  }

  [[nodiscard]] Vec lower(Vec sums) const {
    return usable_ ? roots(at_least_zero(lowered_norms_ - (2 * sums))) : Vec{};
  }
  /// The centre's own slack is bounded through |c|^2 <= 2 |x|^2 + 2 |x - c|^2.
  [[nodiscard]] Vec upper(Vec sums) const {
    return usable_ ? roots((at_least_zero(lowered_norms_ - (2 * sums)) + slack_) * growth_) : broadcast(kInfinity);
  }

 private:
  float growth_;
  Bits usable_;
  Vec lowered_norms_;
  Vec slack_;
};

/// Bounds kTileColumns rows of a block, given tile(top, sums) for the centres from `top` on.
template <class Tile>
[[gnu::always_inline]] inline void scan_tiles(const PackedBlock& block, std::int64_t first, std::int64_t n_centers,
                                              float* kept, NearestTwo& nearest, const Tile& tile) {
  GridMaxima<Vec> maxima(broadcast(-kInfinity));
  for (std::int64_t top = 0; top < n_centers; top += kTileRows) {
    TileSums sums;
    tile(top, sums);
    maxima.add(sums, top);
    if (kept == nullptr) continue;
#pragma GCC unroll 32
    for (std::int64_t at = 0; at < kTileRows * kTileVectors; ++at) {
      const std::int64_t row = at / kTileVectors;
      const std::int64_t vector = at % kTileVectors;
      store(kept + ((top + row) * kBlockRows) + first + (vector * kLanes), sums[row][vector]);
    }
  }
  for (std::int64_t vector = 0; vector < kTileVectors; ++vector) {
    const TopTwo<Vec> best = maxima.best_two(vector, n_centers);
    const std::int64_t at = first + (vector * kLanes);
    __builtin_memcpy(nearest.place + at, &best.place, sizeof(best.place));
    const RowBounds bounds(block, at);
    store(nearest.upper + at, bounds.upper(best.first));
    store(nearest.any + at, bounds.lower(best.first));
    store(nearest.others + at, bounds.lower(best.second));
  }
}

inline void bound_groups(const PackedBlock& block, float* sums, const GroupScan& groups, const NearestTwo& nearest) {
  for (std::int64_t row = 0; row < kBlockRows; ++row) sums[(nearest.place[row] * kBlockRows) + row] = -kInfinity;
  for (std::int64_t first = 0; first < kBlockRows; first += kLanes) {
    const RowBounds bounds(block, first);
    std::int64_t center = 0;
    for (std::int64_t group = 0; group < groups.stride; group += kLanes) {
      Vec square[kLanes];
      const std::int32_t* ends = groups.ends + group;
      for (Vec& lower : square) {
        const std::int64_t end = *ends++;
        lower = broadcast(kInfinity);
        if (center == end) continue;
        Vec best = broadcast(-kInfinity);
        for (; center < end; ++center) best = larger(best, load(sums + (center * kBlockRows) + first));
        lower = bounds.lower(best);
      }
      transpose_square(square);
      for (std::int64_t row = 0; row < kLanes; ++row) {
        store(groups.bounds + ((first + row) * groups.stride) + group, square[row]);
      }
    }
  }
}

[[gnu::noinline]] inline void scan_lanes(const PackedBlock& block, std::int64_t first, const ShiftedCenters& centers,
                                         float* kept, NearestTwo& nearest) {
  const float* lanes = tile_lanes(block.panels, first, block.cols);
  scan_tiles(block, first, centers.count, kept, nearest, [&](std::int64_t top, TileSums& sums) {
    distance_tile(lanes, centers.rows + (top * centers.stride), centers.stride, block.cols, centers.starts + top, sums);
  });
}

inline void nearest_two(const PackedBlock& block, const ShiftedCenters& centers, float* sums, NearestTwo& nearest) {
  for (std::int64_t first = 0; first < kBlockRows; first += kTileColumns)
    scan_lanes(block, first, centers, sums, nearest);
}

inline std::int64_t sums_above(const float* sums, std::int64_t n_centers, const float* limits, std::uint64_t* masks) {
  std::int64_t count = 0;
  for (std::int64_t center = 0; center < n_centers; ++center, sums += kBlockRows) {
    std::uint64_t below = 0;
#pragma GCC unroll 16
    for (std::int64_t at = 0; at < kBlockRows; at += kLanes)
      below |= lanes_at_least(load(limits + at), load(sums + at)) << at;
    masks[center] = ~below;
    count += __builtin_popcountll(~below);
  }
  return count;
}

inline void least_weighted(const PackedBlock& block, const float* sums, std::int64_t n_centers, const float* factors,
                           std::int32_t* places) {
  constexpr std::int64_t kVectors = kBlockRows / kLanes;
  Vec least[kVectors];
  Bits best[kVectors] = {};
  for (Vec& lanes : least) lanes = broadcast(kInfinity);
  for (std::int64_t center = 0; center < n_centers; ++center, sums += kBlockRows) {
    const Bits here = Bits{} + static_cast<std::int32_t>(center);
#pragma GCC unroll 16
    for (std::int64_t at = 0; at < kVectors; ++at) {
      const Vec cost = factors[center] * (load(block.norms + (at * kLanes)) - (2 * load(sums + (at * kLanes))));
      best[at] = larger(best[at], here & (cost < least[at]));
      least[at] = smaller(cost, least[at]);
    }
  }
  __builtin_memcpy(places, best, sizeof(best));
}

template <int Count>
[[gnu::always_inline]] inline void distances_to(const float* row, const ShiftedCenters& centers,
                                                const std::int32_t* places, PrefetchRange& upcoming, float* out) {
  const float* center[Count];
  for (int at = 0; at < Count; ++at) center[at] = centers.rows + (places[at] * centers.stride);
  // A line for every two of the row, or with more centres to fill the time, for each.
  constexpr std::int64_t kStep = kLanes * (Count > 2 ? 4 : 2);
  const std::int64_t step = upcoming.next < upcoming.end ? kStep : 0;
  const char* fetched = step > 0 ? upcoming.next : reinterpret_cast<const char*>(row);
  const char* last = step > 0 ? upcoming.end - 1 : fetched;
  upcoming.next += step * (centers.stride / kLanes);
  Vec squares[Count] = {};
  for (std::int64_t col = 0; col < centers.stride; col += kLanes) {
    __builtin_prefetch(fetched < last ? fetched : last, 0, 2);
    fetched += step;
    const Vec values = load_once(row + col);
#pragma GCC unroll 4
    for (int at = 0; at < Count; ++at) {
      const Vec difference = values - load(center[at] + col);
      squares[at] = multiply_add(difference, difference, squares[at]);
    }
  }
  Vec4 four[4] = {};
  for (int at = 0; at < Count; ++at) four[at] = fold_to_four(squares[at]);
  const Vec4 low = pick<0, 4, 1, 5>(four[0], four[1]) + pick<2, 6, 3, 7>(four[0], four[1]);
  const Vec4 high = pick<0, 4, 1, 5>(four[2], four[3]) + pick<2, 6, 3, 7>(four[2], four[3]);
  store_four(out, square_root(pick<0, 1, 4, 5>(low, high) + pick<2, 3, 6, 7>(low, high)));
}

inline void distances(const float* row, const ShiftedCenters& centers, const std::int32_t* places, std::int64_t count,
                      PrefetchRange& upcoming, float* out) {
  std::int64_t at = 0;
  for (; at + 4 <= count; at += 4) distances_to<4>(row, centers, places + at, upcoming, out + at);
  if (count - at == 3) distances_to<3>(row, centers, places + at, upcoming, out + at);
  if (count - at == 2) distances_to<2>(row, centers, places + at, upcoming, out + at);
  if (count - at == 1) distances_to<1>(row, centers, places + at, upcoming, out + at);
}

/// The drift, to_any and to_movers of kLanes rows' centres.
[[gnu::always_inline]] inline void read_separations(const CenterSeparation* spacing, const std::int32_t* labels,
                                                    Vec (&fields)[4]) {
  // Each four lanes hold one row's fields, and are then transposed.
  for (int row = 0; row < 4; ++row) {
    const auto four = [=](int quarter) { return load_four(spacing + labels[(4 * quarter) + row]); };
#ifdef __AVX512F__
    fields[row] = _mm512_insertf32x4(_mm512_zextps128_ps512(four(0)), four(1), 1);
    fields[row] = _mm512_insertf32x4(_mm512_insertf32x4(fields[row], four(2), 2), four(3), 3);
#elif defined(__AVX2__)
    fields[row] = _mm256_set_m128(four(1), four(0));
#else
    fields[row] = four(0);
#endif
  }
  transpose_square<2>(fields);
}

/// Returns the lanes that failed, and above them, those in doubt.
[[gnu::always_inline]] inline std::uint64_t update_row_bounds(const HamerlyRows& rows, std::int64_t first) {
  Vec fields[4];
  read_separations(rows.spacing, rows.labels + first, fields);
  const auto lowered = [](Vec bound, Vec loss) { return larger((bound * (1 - 0x1p-22F)) - loss, Vec{}); };
  const Vec upper = (load(rows.upper + first) + fields[0]) * (1 + 0x1p-22F);
  const Vec to_any = lowered(fields[1], upper);
  const Vec to_others = larger(lowered(load(rows.lower + first), broadcast(rows.others_drift)), to_any);
  const Vec to_all = smaller(to_others, larger(lowered(fields[2], upper), to_any));
  store(rows.upper + first, upper);
  store(rows.lower + first, upper < to_all ? to_all : to_others);
  const std::uint64_t failed = lanes_at_least(upper, to_others);
  return failed | ((lanes_at_least(upper, to_all) & ~failed) << 32U);
}

inline BoundCheckCounts update_hamerly_bounds(const HamerlyRows& rows, std::int64_t first, std::int64_t count,
                                              std::int32_t* failed, std::int32_t* doubtful) {
  BoundCheckCounts sorted{};
  const auto list = [](std::uint64_t lanes, std::int64_t top, std::int32_t* ids, std::int64_t& size) {
    for (; lanes != 0; lanes &= lanes - 1) ids[size++] = static_cast<std::int32_t>(top + __builtin_ctzll(lanes));
  };
  const std::int64_t end = first + count;
  for (; first + kBlockRows <= end; first += kBlockRows) {
    std::uint64_t failed_lanes = 0;
    std::uint64_t doubtful_lanes = 0;
    for (std::int64_t at = 0; at < kBlockRows; at += kLanes) {
      const std::uint64_t lanes = update_row_bounds(rows, first + at);
      failed_lanes |= (lanes & 0xFFFF) << at;
      doubtful_lanes |= (lanes >> 32U) << at;
    }
    list(failed_lanes, first, failed, sorted.n_failed);
    list(doubtful_lanes, first, doubtful, sorted.n_doubtful);
  }
  for (; first < end; ++first) failed[sorted.n_failed++] = static_cast<std::int32_t>(first);
  return sorted;
}

inline float loosen(float* bounds, const float* drifts, std::int64_t stride) {
  Vec least = broadcast(kInfinity);
  for (std::int64_t at = 0; at < stride; at += kLanes) {
    const Vec lowered = (load(bounds + at) * (1 - 0x1p-22F)) - load(drifts + at);
    const Vec bound = lowered > 0 ? lowered : Vec{};  // and 0 for infinity less infinity
    store(bounds + at, bound);
    least = smaller(least, bound);
  }
  return least_lane(least);
}

inline float least(const float* values, std::int64_t stride) {
  Vec lanes = broadcast(kInfinity);
  for (std::int64_t at = 0; at < stride; at += kLanes) lanes = smaller(lanes, load(values + at));
  return least_lane(lanes);
}

inline std::int64_t within(const float* bounds, std::int64_t stride, float limit, std::int32_t* places) {
  std::int64_t count = 0;
  for (std::int64_t first = 0; first < stride; first += 64) {
    std::uint64_t lanes = 0;
    for (std::int64_t at = 0; at < 64 && first + at < stride; at += kLanes) {
      lanes |= lanes_at_least(broadcast(limit), load(bounds + first + at)) << at;
    }
    for (; lanes != 0; lanes &= lanes - 1) places[count++] = static_cast<std::int32_t>(first + __builtin_ctzll(lanes));
  }
  return count;
}

}  // namespace centers
}  // namespace
}  // namespace parlearn::kernels
