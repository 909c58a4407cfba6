#pragma once
// Loops over dense rows, for linear models, factorisations and item-to-item tables.
#include "kernels/dense_api.hpp"
#include "kernels/dense_dots.hpp"
#include "kernels/dense_strips.hpp"
#include "kernels/simd.hpp"

namespace parlearn::kernels {
namespace {
namespace dense {

inline double fused(double a, double b, double c) {
#if defined(__AVX2__) || defined(__aarch64__)
  return __builtin_fma(a, b, c);
#else
  return (a * b) + c;
#endif
}

inline void add_multiple(double* to, double weight, const double* from, std::int64_t length) {
  const Doubles weights = weight - Doubles{};
  std::int64_t at = 0;
  for (; at + kDoubleLanes <= length; at += kDoubleLanes) {
    store(to + at, multiply_add(weights, load(from + at), load(to + at)));
  }
  for (; at < length; ++at) to[at] = fused(weight, from[at], to[at]);
}

template <std::int64_t Vectors = 8>
Vec combine_columns(const RowCombination& sum, std::int64_t first, Vec largest) {
  for (; first + (Vectors * kLanes) <= sum.cols; first += Vectors * kLanes) {
    Vec totals[Vectors];
#pragma GCC unroll 8
    for (std::int64_t vector = 0; vector < Vectors; ++vector) {
      totals[vector] = sum.start != nullptr ? load(sum.start + first + (vector * kLanes)) : Vec{};
    }
    for (std::int64_t at = 0; at < sum.count; ++at) {
      const float* row = sum.table + (sum.rows[at] * sum.stride) + first;
      const Vec weight = broadcast(sum.weights[at]);
#pragma GCC unroll 8
      for (std::int64_t vector = 0; vector < Vectors; ++vector) {
        totals[vector] = multiply_add(weight, load(row + (vector * kLanes)), totals[vector]);
      }
    }
#pragma GCC unroll 8
    for (std::int64_t vector = 0; vector < Vectors; ++vector) {
      store(sum.out + first + (vector * kLanes), totals[vector]);
      largest = larger(totals[vector], largest);
    }
  }
  if constexpr (Vectors > 1) return combine_columns<Vectors / 2>(sum, first, largest);
  return largest;
}

inline float combine_rows(const RowCombination& combination) {
  const Vec lanes = combine_columns(combination, 0, broadcast(-__builtin_inff()));
  float largest = lanes[0];
  for (int lane = 1; lane < kLanes; ++lane) largest = larger(largest, static_cast<float>(lanes[lane]));
  return largest;
}

inline FoundPlaces find_at_least(const float* values, std::int64_t begin, std::int64_t end, float limit,
                                 std::int32_t* places) {
  const Vec limits = broadcast(limit);
  std::int64_t count = 0;
  for (; begin < end && count + kLanes <= kMaxFound; begin += kLanes) {
    for (std::uint64_t lanes = lanes_at_least(load(values + begin), limits); lanes != 0; lanes &= lanes - 1) {
      places[count++] = static_cast<std::int32_t>(begin + __builtin_ctzll(lanes));
    }
  }
  return {count, begin};
}

}  // namespace dense

inline constexpr DenseKernels kDenseKernels{dense::row_dots<float, double>,
                                            dense::row_dots<double, double>,
                                            dense::row_dots<float, float>,
                                            dense::column_dots,
                                            {dense::pack_columns<float>, dense::all_below<float>},
                                            {dense::pack_columns<double>, dense::all_below<double>},
                                            dense::rounds_to,
                                            dense::first_largest,
                                            dense::exponentiate,
                                            dense::add_multiple,
                                            dense::combine_rows,
                                            dense::find_at_least};

}  // namespace
}  // namespace parlearn::kernels
