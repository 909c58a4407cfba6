#pragma once
#include <cstdint>

namespace parlearn::kernels {

/// A node's children. Their boxes are stored axis by axis: kFanOut lows, then kFanOut highs.
inline constexpr std::int64_t kFanOut = 16;
/// The points in a leaf of the kd-tree, stored axis by axis.
inline constexpr std::int64_t kTreeLeaf = 32;
/// Stripes of sparse points are whole multiples of this many rows.
inline constexpr std::int64_t kStripeUnit = 32;

/// Queries against a leaf of packed points, both shifted alike (distance_api.hpp).
struct LeafScan {
  const float* queries;  ///< Readable up to a whole tile, as are `starts` and `floors`.
  std::int64_t n_queries;
  std::int64_t stride;
  std::int64_t cols;
  const float* starts;  ///< Minus each query's half norm.
  const float* floors;  ///< Minus half the largest bound of interest to each; beyond the last, infinity.
  const float* panels;
  const float* half_norms;  ///< Of the points, filled up to a whole block with infinity.
  std::int64_t n_points;
};

/// A pair whose key is at least `bound`, and might be within the limit.
struct Hit {
  float bound;
  std::uint16_t query;
  std::uint16_t point;
};

struct WeightedColumn {
  const double* values;
  double weight;
};

/// A key is the sum over the axes of the differences' squares, or of their absolute values.
struct NormKernels {
  /// Write the least key to each of a node's boxes.
  void (*tree_boxes)(const double* point, const double* boxes, std::int64_t cols, double* keys);
  void (*block_boxes)(const float* point, const float* boxes, std::int64_t cols, float* keys);
  /// Writes the keys to a leaf's points, and sets a bit for each that is at most `limit`.
  std::uint32_t (*tree_leaf)(const double* point, const double* leaf, std::int64_t cols, double limit, double* keys);
  /// Returns the number of hits, for which there must be room.
  std::int64_t (*scan_leaf)(const LeafScan& scan, Hit* hits);
  /// These fetch the row `next` meanwhile.
  double (*key_to_floats)(const double* point, const float* row, std::int64_t cols, const float* next);
  double (*key_to_doubles)(const double* point, const double* row, std::int64_t cols, const double* next);
  /// For `count` rows from `first` on, sums what each column's weight and value take off half a key by sharing an axis.
  void (*sum_overlaps)(const WeightedColumn* columns, std::int64_t n_columns, std::int64_t first, std::int64_t count,
                       double* sums);
};

struct NeighborKernels {
  NormKernels squared;
  NormKernels absolute;
  double (*dot_floats)(const double* point, const float* row, std::int64_t cols, const float* next);
  double (*dot_doubles)(const double* point, const double* row, std::int64_t cols, const double* next);
  /// The place of the first least of kFanOut keys, or -1 if that is above `limit`.
  int (*find_least)(const double* keys, double limit);
  /// The first place from `from` on where shrink * base - 2 * overlap <= limit, or else `count`.
  std::int64_t (*next_near)(const double* bases, const double* overlaps, std::int64_t from, std::int64_t count,
                            double shrink, double limit);
};

}  // namespace parlearn::kernels
