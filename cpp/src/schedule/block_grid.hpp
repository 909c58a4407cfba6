#pragma once
#include <cstdint>
#include <vector>

#include "core/entry.hpp"
#include "core/memory.hpp"
#include "core/run.hpp"
#include "core/sparse.hpp"
#include "parlearn/feature_matrix.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

struct GridShape {
  std::int32_t row_bands = 1;
  std::int32_t col_bands = 1;
};

/// Many more bands than threads, with a row band's parameters fitting a core's cache. Depends on the data alone.
GridShape choose_grid_shape(std::int64_t rows, std::int64_t cols, std::int64_t entries);
inline GridShape choose_grid_shape(const Csr& matrix) {
  return choose_grid_shape(matrix.rows, matrix.cols, matrix.size());
}

/// Each column's band, dealt at random so that bands have similar numbers of entries. An empty column gets -1.
std::vector<std::int32_t> deal_columns(Span<const std::int32_t> col_sizes, std::int32_t n_bands, std::uint64_t seed);

/// A matrix cut into blocks. Rows and columns are dealt at random into bands with similar numbers of entries,
/// so blocks that share neither band share no parameter. Within a block, a row's entries are consecutive.
class BlockGrid {
 public:
  /// Stores each value times `scale`.
  BlockGrid(const Csr& matrix, Span<const std::int32_t> col_sizes, float scale, GridShape shape, std::uint64_t seed,
            Run& run)
      : BlockGrid(with_col_bands(matrix, deal_columns(col_sizes, shape.col_bands, seed), shape, seed, run, scale)) {}

  /// With the caller's own band for each column.
  static BlockGrid with_col_bands(const Csr& matrix, Span<const std::int32_t> band_of_col, GridShape shape,
                                  std::uint64_t seed, Run& run, float scale = 1);

  /// Straight from a caller's checked features, whose rows have `row_sizes` entries as RowReader gives them.
  static BlockGrid of_features(const FeatureMatrix& features, Span<const std::int32_t> row_sizes,
                               Span<const std::int32_t> band_of_col, GridShape shape, std::uint64_t seed, Run& run);

  [[nodiscard]] GridShape shape() const { return shape_; }
  [[nodiscard]] std::int64_t n_blocks() const { return std::int64_t{shape_.row_bands} * shape_.col_bands; }
  [[nodiscard]] std::int64_t index(std::int32_t row_band, std::int32_t col_band) const {
    return (std::int64_t{row_band} * shape_.col_bands) + col_band;
  }
  [[nodiscard]] Span<const Entry> block(std::int64_t index) const {
    return {entries_.data() + starts_[index], starts_[index + 1] - starts_[index]};
  }
  [[nodiscard]] Span<const std::int32_t> rows_of(std::int32_t row_band) const {
    return {rows_.data() + row_cuts_[row_band], row_cuts_[row_band + 1] - row_cuts_[row_band]};
  }

 private:
  BlockGrid(GridShape shape, std::int64_t size);
  template <class SizeOf, class MakeReader>
  void fill(std::int32_t n_rows, const SizeOf& size_of, const MakeReader& make_reader,
            Span<const std::int32_t> band_of_col, std::uint64_t seed, Run& run);

  GridShape shape_;
  std::vector<std::int64_t> starts_;
  Buffer<Entry> entries_;
  std::vector<std::int32_t> rows_;  // band after band
  std::vector<std::int64_t> row_cuts_;
};

}  // namespace parlearn::detail
