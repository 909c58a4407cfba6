#pragma once
// The inner loops of k-means.
#include <cstdint>

#include "kernels/distance_api.hpp"

namespace parlearn::kernels {

/// Shifted centres, zero-padded, in whole tiles. A centre starts at minus its half norm, and a padding row at
/// -infinity.
struct ShiftedCenters {
  const float* rows;
  std::int64_t stride;
  const float* starts;
  std::int64_t count;  ///< Less the padding rows at the end.
};

/// At least two shifted centres, times `scale` and rounded. Each tile holds, for each pair of columns, that pair of
/// each of its centres. A centre starts at minus its half norm, rounded down, and a padding row, all zeros, at
/// INT32_MIN.
struct RoundedCenters {
  const std::int16_t* values;
  const std::int32_t* starts;
  std::int64_t count;
  float scale;
  float largest_norm;  ///< Shifted rows with a squared norm below this fit too. The others get no bounds.
  float error;         ///< The most that a distance times `scale` can be out.
};
inline constexpr std::int64_t kMaxRoundedCols = 48;

/// Values are rounded to bytes in chunks of this many columns, each with a step of its own. A 16-bit word adds up half
/// of a chunk's products: those of the first two columns of every four, or of the last two.
inline constexpr std::int64_t kByteChunk = 128;
/// The largest rounded value. Rows are offset by it to be unsigned, and two products then fit a word: 2 * 180 * 90.
inline constexpr int kByteLimit = 90;
/// The largest squared norm of half a chunk, in steps. Rounding adds at most 4 to the norm, and 181^2 fits a word.
inline constexpr float kByteHalfNorm = 176 * 176;

struct ByteChunk {
  std::uint32_t offsets;  ///< Two words, which cancel the rows' offset.
  float step;
};

/// ShiftedCenters rounded to 8 bits, with the same stride and padding rows.
struct ByteCenters {
  std::int8_t* values;
  ByteChunk* chunks;  ///< `n_chunks` for each centre.
  std::int64_t n_chunks;
  float* lengths;  ///< For each centre, bounds on its length and on that of its rounding error.
};

/// One block of packed rows, and the slack of their frame (distance/frame.hpp).
struct PackedBlock {
  const float* panels;
  const float* norms;
  std::int64_t cols;
  float relative_slack;
  float least_slack;
  float largest_norm;
};

/// Bounds on distances, not squared, for each row of a block. If upper < others, the nearest centre is `place`.
/// Otherwise only `any` and `others` mean anything.
struct NearestTwo {
  std::int32_t place[kBlockRows];
  float upper[kBlockRows];   ///< To `place`, from above.
  float any[kBlockRows];     ///< To every centre, from below.
  float others[kBlockRows];  ///< To every centre but `place`, from below.
};

/// Lower bounds on the distance from each row of a block to each group of consecutive centres, less the row's `place`.
struct GroupScan {
  const std::int32_t* ends;  ///< Of each of `stride` groups, among the centres.
  std::int64_t stride;       ///< The groups, rounded up to 16. One without centres is infinitely far.
  float* bounds;             ///< kBlockRows x stride.
};

/// The part of a row that has yet to be fetched.
struct PrefetchRange {
  const char* next;
  const char* end;
};

/// What a row needs to know of its own centre. Distances to other centres are bounded from below.
struct CenterSeparation {
  float drift;
  float to_any;
  float to_movers;  ///< The centres whose drift is beyond `others_drift`.
  float padding;
};

struct HamerlyRows {
  const std::int32_t* labels;
  float* upper;
  float* lower;
  const CenterSeparation* spacing;  ///< By label.
  float others_drift;
};

struct BoundCheckCounts {
  std::int64_t n_failed;
  std::int64_t n_doubtful;
};

/// Centres as columns. `stride` is their number, rounded up to a multiple of L = kTableLanes. Feature f of centre j is
/// at f * stride + j for sparse rows. Dense rows read L centres from end to end, so there it is at
/// (j / L * cols + f) * L + j % L.
struct CenterTable {
  const double* values;
  std::int64_t stride;
};
inline constexpr std::int64_t kTableLanes = 8;
/// Dense rows are compared with a table this many at a time.
inline constexpr std::int64_t kTableRows = 4;

/// What a value x and a table's entry t add to a sum.
enum class Term : std::uint8_t {
  kProduct,  ///< x t
  kSquare,   ///< (x - t)^2
  kAbsolute  ///< |x - t|, less |t| for sparse rows
};

struct CenterKernels {
  /// Unless `sums` is null, it gets the tile's sums: kBlockRows values for each centre and padding row.
  void (*nearest_two)(const PackedBlock& block, const ShiftedCenters& centers, float* sums, NearestTwo& nearest);
  /// The same from 8-bit products, with sums that are too high by up to a few percent of |x| |c|, so `upper` means
  /// nothing. `scratch` holds kBlockRows * (cols / 4 + 1 + n_chunks) values. Null where it would be no quicker.
  void (*nearest_two_bytes)(const PackedBlock& block, const ShiftedCenters& centers, const ByteCenters& bytes,
                            float* scratch, float* sums, NearestTwo& nearest);
  void (*round_centers)(const ShiftedCenters& centers, std::int64_t first, std::int64_t count, const ByteCenters& out);
  /// Sets bit r of masks[c] unless the sum of row r and centre c is at most limits[r]. Returns how many it set.
  std::int64_t (*sums_above)(const float* sums, std::int64_t n_centers, const float* limits, std::uint64_t* masks);
  /// For each row of the block, the centre with the least factors[c] * (norm - 2 sum).
  void (*least_weighted)(const PackedBlock& block, const float* sums, std::int64_t n_centers, const float* factors,
                         std::int32_t* places);
  /// Overwrites the sum of each row's `place`.
  void (*bound_groups)(const PackedBlock& block, float* sums, const GroupScan& groups, const NearestTwo& nearest);
  /// Quicker, with wider bounds. Null for an instruction set where it would be no quicker.
  void (*nearest_two_rounded)(const PackedBlock& block, const RoundedCenters& centers, NearestTwo& nearest);
  /// Distances by differences, in float32, from a shifted row to the centres at `places`. `out` has room for 3 more.
  /// Meanwhile it fetches `upcoming` into the cache, a little at a time so as not to wait for it.
  void (*distances)(const float* row, const ShiftedCenters& centers, const std::int32_t* places, std::int64_t count,
                    PrefetchRange& upcoming, float* out);
  /// Updates Hamerly's bounds of `count` rows by the centres' drifts, and lists the rows whose bounds no longer prove
  /// their label. A row is `doubtful` rather than `failed` if only a centre that drifted further than `others_drift`
  /// can have come nearer; its lower bound then excludes those centres. Each list has room for count + 1.
  BoundCheckCounts (*update_hamerly_bounds)(const HamerlyRows& rows, std::int64_t first, std::int64_t count,
                                            std::int32_t* failed, std::int32_t* doubtful);
  /// Lowers `stride` bounds by their drifts, rounding down, and returns the least.
  float (*loosen)(float* bounds, const float* drifts, std::int64_t stride);
  float (*least)(const float* values, std::int64_t stride);
  /// Lists the bounds that do not exceed `limit`, and returns how many there are.
  std::int64_t (*within)(const float* bounds, std::int64_t stride, float limit, std::int32_t* places);

  /// out[r * table.stride + j] = the terms of row r and centre j, summed in order. n_rows is a multiple of kTableRows.
  void (*dense_sums)(Term term, const double* rows, std::int64_t n_rows, std::int64_t cols, const CenterTable& table,
                     double* out);
  /// The same for one sparse row, with kProduct or kAbsolute.
  void (*sparse_sums)(Term term, const std::int32_t* cols, const double* values, std::int64_t count,
                      const CenterTable& table, double* out);
  void (*take_roots)(double* values, std::int64_t count);
  /// The bits that dense_sums gives with kSquare, slowly.
  double (*ordered_squares)(const double* row, const double* center, std::int64_t cols);

  /// For each listed row x: sums += weight * (x - anchor), and squares[its place in the list] = |x - anchor|^2.
  void (*add_offsets)(const DenseRows& rows, const RowList& list, const double* weights, const double* anchor,
                      double* sums, double* squares);
  /// |x - centre|^2 for each listed row, and the centre that its label names. Centres are `cols` apart.
  void (*squares_to_centers)(const DenseRows& rows, const RowList& list, const std::int32_t* labels,
                             const double* centers, double* squares);
};

}  // namespace parlearn::kernels
