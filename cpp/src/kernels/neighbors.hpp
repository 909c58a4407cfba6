#pragma once
// Keys from a point to boxes, to leaves and to single rows.
#include <cstdint>

#include "kernels/neighbors_api.hpp"
#include "kernels/neighbors_metrics.hpp"
#include "kernels/neighbors_scan.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {
namespace neighbors {

template <class Real>
using VectorOf = decltype(load(static_cast<const Real*>(nullptr)));

/// Bit i is set if value[i] <= limit.
inline std::uint32_t lanes_at_most(Doubles value, double limit) {
  const Doubles limits = limit - Doubles{};
#ifdef __AVX512F__
  return _mm512_cmp_pd_mask(value, limits, _CMP_LE_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_pd(_mm256_cmp_pd(value, limits, _CMP_LE_OQ));
#else
  const auto holds = value <= limits;
  return (holds[0] & 1) | (holds[1] & 2);
#endif
}

// Each adds one axis to a sum.
struct Squared {
  template <class V>
  static V add(V sum, V a, V b) {
    return multiply_add(a - b, a - b, sum);
  }
  static Doubles add_overlap(Doubles sum, double weight, Doubles value) {
    return multiply_add(weight - Doubles{}, value, sum);
  }
};
struct Absolute {
  template <class V>
  static V add(V sum, V a, V b) {
    return sum + larger(a - b, b - a);
  }
  static Doubles add_overlap(Doubles sum, double weight, Doubles value) {
    const Doubles same_side = weight < 0 ? -value : value;
    return sum + larger(smaller(same_side, __builtin_fabs(weight) - Doubles{}), Doubles{});
  }
};
struct LargestGap {
  template <class V>
  static V add(V most, V a, V b) {
    return larger(most, larger(a - b, b - a));
  }
};
struct Dot {
  static Doubles add(Doubles sum, Doubles a, Doubles b) { return multiply_add(a, b, sum); }
};

template <class Norm, class Real>
void box_keys(const Real* point, const Real* boxes, std::int64_t cols, Real* keys) {
  using V = VectorOf<Real>;
  constexpr std::int64_t kWidth = sizeof(V) / sizeof(Real);
  V sums[kFanOut / kWidth] = {};
  for (std::int64_t col = 0; col < cols; ++col, boxes += 2 * kFanOut) {
    const V value = point[col] - V{};
#pragma GCC unroll 8
    for (std::int64_t at = 0; at < kFanOut; at += kWidth) {
      const V nearest = larger(smaller(value, load(boxes + kFanOut + at)), load(boxes + at));
      sums[at / kWidth] = Norm::add(sums[at / kWidth], value, nearest);
    }
  }
#pragma GCC unroll 8
  for (std::int64_t at = 0; at < kFanOut; at += kWidth) store(keys + at, sums[at / kWidth]);
}

template <class Norm>
std::uint32_t tree_leaf(const double* point, const double* leaf, std::int64_t cols, double limit, double* keys) {
  Doubles sums[kTreeLeaf / kDoubleLanes] = {};
  for (std::int64_t col = 0; col < cols; ++col, leaf += kTreeLeaf) {
    const Doubles value = point[col] - Doubles{};
#pragma GCC unroll 16
    for (std::int64_t at = 0; at < kTreeLeaf; at += kDoubleLanes) {
      sums[at / kDoubleLanes] = Norm::add(sums[at / kDoubleLanes], value, load(leaf + at));
    }
  }
  std::uint32_t near = 0;
#pragma GCC unroll 16
  for (std::int64_t at = 0; at < kTreeLeaf; at += kDoubleLanes) {
    store(keys + at, sums[at / kDoubleLanes]);
    near |= lanes_at_most(sums[at / kDoubleLanes], limit) << at;
  }
  return near;
}

inline int find_least(const double* keys, double limit) {
  Doubles lanes = limit - Doubles{};
  for (std::int64_t at = 0; at < kFanOut; at += kDoubleLanes) lanes = smaller(lanes, load(keys + at));
  double least = lanes[0];
  for (int lane = 1; lane < kDoubleLanes; ++lane) least = smaller(least, lanes[lane]);
  std::uint32_t places = 0;
  for (std::int64_t at = 0; at < kFanOut; at += kDoubleLanes) places |= lanes_at_most(load(keys + at), least) << at;
  return __builtin_ffs(static_cast<int>(places)) - 1;
}

template <class Term, class Real, bool IsLargest = false>
double sum_row(const double* point, const Real* row, std::int64_t cols, const Real* next) {
  constexpr std::int64_t kStep = 4 * kDoubleLanes;
  Doubles chains[4] = {};
  std::int64_t col = 0;
  for (; col + kStep <= cols; col += kStep) {
    for (std::int64_t at = 0; at < kStep; at += 64 / sizeof(Real)) __builtin_prefetch(next + col + at);
#pragma GCC unroll 4
    for (std::int64_t chain = 0; chain < 4; ++chain) {
      const std::int64_t at = col + (chain * kDoubleLanes);
      chains[chain] = Term::add(chains[chain], load(point + at), load_doubles(row + at));
    }
  }
  __builtin_prefetch(next + col);
  __builtin_prefetch(next + cols - 1);
  for (; col + kDoubleLanes <= cols; col += kDoubleLanes) {
    chains[0] = Term::add(chains[0], load(point + col), load_doubles(row + col));
  }
  for (; col < cols; ++col) chains[1] = Term::add(chains[1], Doubles{point[col]}, Doubles{row[col]});
  if constexpr (IsLargest) {
    const Doubles lanes = larger(larger(chains[0], chains[1]), larger(chains[2], chains[3]));
    double most = 0;
    for (int lane = 0; lane < kDoubleLanes; ++lane) most = larger(most, lanes[lane]);
    return most;
  }
  return sum((chains[0] + chains[1]) + (chains[2] + chains[3]));
}

template <class Norm>
void sum_overlaps(const WeightedColumn* columns, std::int64_t n_columns, std::int64_t first, std::int64_t count,
                  double* sums) {
  for (std::int64_t top = 0; top < count; top += kStripeUnit) {
    Doubles parts[kStripeUnit / kDoubleLanes] = {};
    for (const WeightedColumn* column = columns; column < columns + n_columns; ++column) {
      const double* values = column->values + first + top;
#pragma GCC unroll 16
      for (std::int64_t at = 0; at < kStripeUnit; at += kDoubleLanes) {
        parts[at / kDoubleLanes] = Norm::add_overlap(parts[at / kDoubleLanes], column->weight, load(values + at));
      }
    }
#pragma GCC unroll 16
    for (std::int64_t at = 0; at < kStripeUnit; at += kDoubleLanes) store(sums + top + at, parts[at / kDoubleLanes]);
  }
}

inline std::int64_t next_near(const double* bases, const double* overlaps, std::int64_t from, std::int64_t count,
                              double shrink, double limit) {
  std::uint32_t wanted = ~0U << (from % kStripeUnit);
  for (std::int64_t top = from / kStripeUnit * kStripeUnit; top < count; top += kStripeUnit, wanted = ~0U) {
    std::uint32_t near = 0;
#pragma GCC unroll 16
    for (std::int64_t at = 0; at < kStripeUnit; at += kDoubleLanes) {
      near |= lanes_at_most((shrink * load(bases + top + at)) - (2 * load(overlaps + top + at)), limit) << at;
    }
    if ((near & wanted) != 0) return top + __builtin_ctz(near & wanted);
  }
  return count;
}

template <class Norm, KeyKind Kind>
inline constexpr NormKernels kNormKernels{box_keys<Norm, double>, box_keys<Norm, float>, tree_leaf<Norm>,
                                          scan_leaf<Kind>,        sum_row<Norm, float>,  sum_row<Norm, double>,
                                          sum_overlaps<Norm>};

inline constexpr NormKernels kLargestGapKernels{box_keys<LargestGap, double>,
                                                box_keys<LargestGap, float>,
                                                tree_leaf<LargestGap>,
                                                scan_leaf<KeyKind::kLargest>,
                                                sum_row<LargestGap, float, true>,
                                                sum_row<LargestGap, double, true>,
                                                nullptr};

inline constexpr NeighborKernels kKernels{kNormKernels<Squared, KeyKind::kSquares>,
                                          kNormKernels<Absolute, KeyKind::kAbsolutes>,
                                          kLargestGapKernels,
                                          sum_row<Dot, float>,
                                          sum_row<Dot, double>,
                                          find_least,
                                          next_near,
                                          minkowski_bounds,
                                          next_bit_block};

}  // namespace neighbors

inline constexpr NeighborKernels kNeighborKernels = neighbors::kKernels;

}  // namespace
}  // namespace parlearn::kernels
