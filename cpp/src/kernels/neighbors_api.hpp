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

/// Boxes, or points if the highs are the lows. Each axis has `count` values, and starts `stride` after the last.
struct Intervals {
  const double* lows;
  const double* highs;
  std::int64_t count;  ///< A multiple of kFanOut.
  std::int64_t stride;
};

struct MinkowskiNorm {
  const double* scales;  ///< Of each axis.
  std::int64_t cols;
  float p;
  double shrink;  ///< Allows for the error of float32 powers.
};

/// The rows whose bits are stored together, word by word.
inline constexpr std::int64_t kBitBlock = 64;

/// A query against coded rows (neighbors/bit_scan.cpp). A row is near if at most base + slope * size columns differ.
struct BitScan {
  const std::uint32_t* query;
  const std::uint32_t* unseen;  ///< Columns that differ from every row.
  const std::uint32_t* codes;
  const std::int32_t* sizes;
  std::int64_t n_words;
  std::int64_t n_planes;
  float base;
  float slope;
};

struct BitHits {
  std::uint64_t near;  ///< A bit for each row of a block.
  std::uint32_t counts[kBitBlock];
};

/// A key is the sum over the axes of the differences' squares, or the sum or the largest of their absolute values.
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
  NormKernels largest;  ///< Has no sum_overlaps.
  double (*dot_floats)(const double* point, const float* row, std::int64_t cols, const float* next);
  double (*dot_doubles)(const double* point, const double* row, std::int64_t cols, const double* next);
  /// The place of the first least of kFanOut keys, or -1 if that is above `limit`.
  int (*find_least)(const double* keys, double limit);
  /// The first place from `from` on where shrink * base - 2 * overlap <= limit, or else `count`.
  std::int64_t (*next_near)(const double* bases, const double* overlaps, std::int64_t from, std::int64_t count,
                            double shrink, double limit);
  /// Writes a lower bound on the distance to each box, which is infinite only for a missing one.
  void (*minkowski_bounds)(const double* point, const Intervals& boxes, const MinkowskiNorm& norm, double* bounds);
  /// The first block from `block` on that has near rows, or else `end`.
  std::int64_t (*next_bit_block)(const BitScan& scan, std::int64_t block, std::int64_t end, BitHits& hits);
};

}  // namespace parlearn::kernels
