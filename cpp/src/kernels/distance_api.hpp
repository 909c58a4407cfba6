#pragma once
// Preparing rows for the float32 distance tile (distance_tile.hpp). distance/frame.hpp gives the error bounds.
#include <cstdint>

namespace parlearn::kernels {

/// Packed rows lie in panels of this many, column by column: row r, column f of a matrix with `cols` columns is at
/// (r / kPanelRows * cols + f) * kPanelRows + r % kPanelRows.
inline constexpr std::int64_t kPanelRows = 16;
/// Packed rows come in whole blocks of this many, a multiple of every tile's width.
inline constexpr std::int64_t kBlockRows = 64;
/// Rows that are not packed come in whole tiles of this many.
inline constexpr std::int64_t kTileRows = 6;

/// A caller's dense rows. Exactly one of the pointers is set.
struct DenseRows {
  const float* floats;
  const double* doubles;
  std::int64_t stride;
  std::int64_t cols;
  bool unit;  ///< Each row stands for itself scaled to length 1, or for zeros if it has no length.
};

/// Rows ids[0] to ids[count - 1], or if `ids` is null, `count` rows from `first` on.
struct RowList {
  const std::int32_t* ids;
  std::int64_t first;
  std::int64_t count;
};

/// A row x becomes float((x - origin) * scale).
struct Shift {
  const double* origin;
  const float* narrow_origin;  ///< The same values, or null unless all are floats.
  double scale;                ///< A power of two that is a normal float.
};

struct DistanceKernels {
  /// Writes shifted rows `out_stride` apart, and their squared norms unless `norms` is null.
  /// out_stride is a multiple of 16, and the columns beyond `cols` must already be zero.
  void (*shift_rows)(const DenseRows& rows, const RowList& list, const Shift& shift, float* out,
                     std::int64_t out_stride, float* norms);
  /// Writes shifted rows as panels, and their squared norms. Both are filled up with zeros to a whole block.
  /// `scratch` holds kPanelRows rows of `cols` rounded up to 16, and starts as zeros.
  void (*pack_rows)(const DenseRows& rows, const RowList& list, const Shift& shift, float* scratch, float* panels,
                    float* norms);
  /// Writes rows as doubles, `cols` apart.
  void (*widen_rows)(const DenseRows& rows, const RowList& list, double* out);
};

}  // namespace parlearn::kernels
