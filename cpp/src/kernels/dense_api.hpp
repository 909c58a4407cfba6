#pragma once
#include <cstdint>

namespace parlearn::kernels {

/// out(i, j) = row i of left . row j of right, added up in double. Rows need no padding.
template <class Real>
struct RowDots {
  const Real* left;
  std::int64_t left_stride;
  std::int64_t left_rows;
  const double* right;
  std::int64_t right_stride;
  std::int64_t right_rows;
  std::int64_t length;
  double* out;
  std::int64_t out_stride;
};

/// out = start + the sum of weights[k] * (row rows[k] of table), in order of k. `cols` fills whole cache lines.
struct RowCombination {
  const float* table;
  std::int64_t stride;
  std::int64_t cols;
  const std::int32_t* rows;
  const float* weights;
  std::int64_t count;
  const float* start;  ///< Null for zeros.
  float* out;
};

inline constexpr std::int64_t kMaxFound = 32;

struct FoundPlaces {
  std::int64_t count;
  std::int64_t end;  ///< Where to go on from.
};

struct DenseKernels {
  /// An entry's bits do not depend on the other rows.
  void (*float_dots)(const RowDots<float>& dots);
  void (*double_dots)(const RowDots<double>& dots);
  /// to += weight * from
  void (*add_multiple)(double* to, double weight, const double* from, std::int64_t length);
  /// Returns the largest entry of `out`.
  float (*combine_rows)(const RowCombination& combination);
  /// Lists places from `begin` whose values are at least `limit`, until it has a few, and kMaxFound at most. It reads
  /// whole vectors, so it may list places up to the end of the cache line that holds the last value.
  FoundPlaces (*find_at_least)(const float* values, std::int64_t begin, std::int64_t end, float limit,
                               std::int32_t* places);
};

}  // namespace parlearn::kernels
