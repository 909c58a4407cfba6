#pragma once
#include <cstdint>

namespace parlearn::kernels {

/// out(i, j) = row i of left . row j of right, added up in Sum. Rows need no padding.
/// An entry's bits do not depend on the other rows of either side.
template <class Real, class Sum = double>
struct RowDots {
  const Real* left;
  std::int64_t left_stride;
  std::int64_t left_rows;
  const Sum* right;
  std::int64_t right_stride;
  std::int64_t right_rows;
  std::int64_t length;
  Sum* out;
  std::int64_t out_stride;
  const Sum* addends = nullptr;    ///< A matrix to add to the products, which may be `out`.
  std::int64_t addend_stride = 0;  ///< 0 adds the same row to all.
};

/// Rows [begin, end) of `count` columns, each an array of its own.
struct ColumnStrip {
  const void* const* columns;
  std::int64_t count;
  bool holds_floats;
  std::int64_t begin;
  std::int64_t end;
  const double* center;  ///< Null for none.
};

/// The most rows that column_dots takes.
inline constexpr std::int64_t kColumnDotRows = 768;

template <class Real>
struct StripKernels {
  /// Writes the centred rows `out_stride` apart, and returns whether every magnitude that it read is below `limit`.
  bool (*pack_columns)(const ColumnStrip& strip, double limit, Real* out, std::int64_t out_stride);
  /// Is every magnitude below `limit`? That of NaN is not.
  bool (*all_below)(const Real* values, std::int64_t count, Real limit);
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
  void (*float_dots)(const RowDots<float>& dots);
  void (*double_dots)(const RowDots<double>& dots);
  void (*single_precision_dots)(const RowDots<float, float>& dots);
  /// out = addend + each row of the strip . weights, with the bits that double_dots gives; or without an addend,
  /// out += that. It takes no centre. Returns whether every magnitude that it read is below `limit`.
  bool (*column_dots)(const ColumnStrip& strip, const double* weights, const double* addend, double limit, double* out);
  StripKernels<float> floats;
  StripKernels<double> doubles;
  /// Does each of `precise` round to its entry of `rounded`?
  bool (*rounds_to)(const double* precise, const float* rounded, std::int64_t count);
  /// The place of the first of the largest values. With NaN, it is some place below `count`.
  std::int64_t (*first_largest)(const double* values, std::int64_t count);
  /// Replaces values of at most 0 by their exponentials, to about an ulp. Those below -708 give 0.
  void (*exponentiate)(double* values, std::int64_t count);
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
