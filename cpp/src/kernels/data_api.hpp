#pragma once
#include <cstdint>

namespace parlearn::kernels {

/// Rows [begin, end) of a matrix, or of a list of its rows. Inputs and outputs with a row each start at `begin`.
struct RowSubset {
  const std::int32_t* numbers;  ///< Null for the matrix's own order.
  std::int64_t begin;
  std::int64_t end;
};

/// Some rows and columns of dense data. Exactly one of `floats` and `doubles` is set, here and below.
struct DenseData {
  const float* floats;
  const double* doubles;
  std::int64_t stride;
  std::int64_t cols;
  const double* center;  ///< Null for none.
  RowSubset rows;
};

struct SparseData {
  const float* floats;
  const double* doubles;
  const std::int32_t* narrow_offsets;
  const std::int64_t* wide_offsets;
  const void* indices;       ///< Only their low 32 bits are read.
  std::int64_t index_bytes;  ///< 4 or 8.
  std::int64_t stored;
  RowSubset rows;
};

/// The Gram kernel reads panels, each one vector wide and this deep, in groups of kGramGroup columns.
inline constexpr std::int64_t kGramDepth = 256;
inline constexpr std::int64_t kGramGroup = 48;

/// out += panels' panels, in rows [top, bottom) and columns [first, last), at least on and below the diagonal.
/// `top` and `first` are multiples of kGramGroup. Rows of `out` are whole cache lines.
template <class Real>
struct GramTile {
  const Real* panels;
  std::int64_t depth;
  std::int64_t top;
  std::int64_t bottom;
  std::int64_t first;
  std::int64_t last;
  double* out;
  std::int64_t out_stride;
};

/// Blocks are used up to `width`, which fills whole cache lines.
template <class Real>
struct DataBlockKernels {
  /// Copies the centred rows, times the square roots of their weights unless those are null.
  void (*pack)(const DenseData& data, const double* weights, Real* out, std::int64_t out_stride);
  /// Copies `count` rows of `width` values to the panels, from depth `at` on.
  void (*fill_panels)(const Real* rows, std::int64_t count, std::int64_t width, Real* panels, std::int64_t at);
  void (*add_gram_tile)(const GramTile<Real>& tile);
  /// out = data in, where `out` has a stride of `width`.
  void (*gather)(const SparseData& data, const Real* in, std::int64_t in_stride, std::int64_t width, Real* out);
  /// sums += data' in, where `sums` has a stride of `width`.
  void (*scatter)(const SparseData& data, const Real* in, std::int64_t in_stride, std::int64_t width, double* sums);
};

inline constexpr std::int64_t kEigenLine = 8;    ///< The doubles in a cache line.
inline constexpr std::int64_t kEigenStrip = 32;  ///< Eigenvectors are formed this many at a time, as columns.

/// kEigenLine rows of a symmetric matrix, from `top` on, that are valid from column `top` on.
struct SymmetricBand {
  const double* values;
  std::int64_t stride;
  std::int64_t size;  ///< A multiple of kEigenLine, as is `top`.
  std::int64_t top;
};

struct PlaneRotation {
  double cosine;
  double sine;
};

/// Some rows of a basis, as consecutive panels of rows x kEigenLine, and the same rows of a block.
struct BasisStrip {
  const double* panels;
  std::int64_t n_panels;
  std::int64_t rows;
  double* block;
  std::int64_t width;  ///< A multiple of kEigenLine: the stride of the block and of the products.
};

struct GramEigenKernels {
  /// Adds the share of the band, and of its mirror image, in the matrix times `in`.
  void (*add_band)(const SymmetricBand& band, const double* in, double* sums);
  /// Applies the inverse of rotation i to rows i and i + 1 of a strip, from the last rotation to the first.
  void (*undo_rotations)(const PlaneRotation* rotations, std::int64_t count, double* strip);
  /// products += basis' block, and block -= basis products.
  void (*add_products)(const BasisStrip& strip, double* products);
  void (*subtract_combination)(const BasisStrip& strip, const double* products);
};

struct DataKernels {
  GramEigenKernels eigen;
  DataBlockKernels<float> floats;
  DataBlockKernels<double> doubles;
  /// out = data in, and sums += data' in, for one vector.
  void (*dense_dots)(const DenseData& data, const double* in, double* out);
  void (*add_dense_rows)(const DenseData& data, const double* in, double* sums);
  void (*sparse_dots)(const SparseData& data, const double* in, double* out);
  void (*add_sparse_rows)(const SparseData& data, const double* in, double* sums);
  /// Adds w x to `sums` and w x^2 to `squares`, for centred x. Null weights are all 1.
  void (*add_moments)(const DenseData& data, const double* weights, double* sums, double* squares);
};

}  // namespace parlearn::kernels
