#pragma once
// How a matrix is partitioned into a grid of blocks, whatever form its entries are stored in. A band is a random subset
// of the rows or of the columns, and a block is the intersection of a row band and a column band.
#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "parlearn/views.hpp"
#include "support/entry.hpp"
#include "support/random.hpp"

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

/// Band b is order[cuts[b]] to order[cuts[b + 1]], and has entries_before[b] entries ahead of it.
struct Bands {
  std::vector<std::int32_t> order;
  std::vector<std::int64_t> cuts{0};
  std::vector<std::int64_t> entries_before{0};
};

/// Partitions `count` rows or columns at random into bands with similar shares of their `total` entries.
template <class SizeOf>
Bands partition_into_bands(std::int32_t count, std::int32_t n_bands, std::int64_t total, const SizeOf& size_of,
                           Random random) {
  Bands bands;
  bands.order = random.permutation(count);
  std::int64_t position = 0;
  std::int64_t assigned = 0;
  for (std::int32_t left = n_bands; left > 0; --left) {
    const std::int64_t goal = assigned + ((total - assigned) / left);
    const std::int64_t first = position;
    for (; position < count; ++position) {
      const std::int64_t size = size_of(bands.order[position]);
      if (left > 1 && position > first && assigned + (size / 2) >= goal) break;
      assigned += size;
    }
    bands.cuts.push_back(position);
    bands.entries_before.push_back(assigned);
  }
  return bands;
}

/// Each column's band, by partition_into_bands. An empty column gets -1.
std::vector<std::int32_t> partition_columns(Span<const std::int32_t> col_sizes, std::int32_t n_bands,
                                            std::uint64_t seed);

/// Blocks that share neither band share no parameter. Within a block, a row's entries are consecutive, and rows come
/// in the order of rows_of().
class BlockLayout {
 public:
  [[nodiscard]] GridShape shape() const { return shape_; }
  [[nodiscard]] std::int64_t n_blocks() const { return std::int64_t{shape_.row_bands} * shape_.col_bands; }
  [[nodiscard]] std::int64_t index(std::int32_t row_band, std::int32_t col_band) const {
    return (std::int64_t{row_band} * shape_.col_bands) + col_band;
  }
  [[nodiscard]] Span<const std::int32_t> rows_of(std::int32_t row_band) const {
    return {rows_.order.data() + rows_before(row_band), rows_before(row_band + 1) - rows_before(row_band)};
  }

 protected:
  template <class SizeOf>
  BlockLayout(GridShape shape, std::int32_t n_rows, std::int64_t n_entries, const SizeOf& size_of, std::uint64_t seed)
      : shape_(shape),
        rows_(partition_into_bands(n_rows, shape.row_bands, n_entries, size_of, Random(seed, Stream::kBands, 0))),
        starts_(n_blocks() + 1, n_entries) {}

  [[nodiscard]] std::int64_t rows_before(std::int32_t row_band) const { return rows_.cuts[row_band]; }
  [[nodiscard]] std::int64_t entries_before(std::int64_t block) const { return starts_[block]; }

  /// Sizes the blocks, and calls store(entry, its position, its row band, its row's place in that band) for each entry
  /// that a reader's for_each(row, visit) gives. One thread has the whole of a row band.
  template <class MakeReader, class Store>
  void lay_out(const MakeReader& make_reader, Span<const std::int32_t> band_of_col, Run& run, const Store& store) {
    run.for_each(shape_.row_bands, [&](std::int64_t task, int /*thread*/) {
      const auto band = static_cast<std::int32_t>(task);
      const Span<const std::int32_t> rows = rows_of(band);
      auto reader = make_reader();
      std::vector<std::int64_t> cursors(shape_.col_bands);
      for (const std::int32_t row : rows) {
        reader.for_each(row, [&](auto col, auto /*value*/) { ++cursors[band_of_col[col]]; });
      }
      std::int64_t position = rows_.entries_before[band];
      for (std::int64_t& cursor : cursors) position += std::exchange(cursor, position);
      std::copy(cursors.begin(), cursors.end(), starts_.begin() + index(band, 0));
      for (std::int64_t place = 0; place < rows.size(); ++place) {
        const std::int32_t row = rows[place];
        reader.for_each(row, [&](auto col, auto value) {
          const Entry entry{row, static_cast<std::int32_t>(col), static_cast<float>(value)};
          store(entry, cursors[band_of_col[col]]++, band, place);
        });
      }
    });
  }

 private:
  GridShape shape_;
  Bands rows_;
  std::vector<std::int64_t> starts_;
};

}  // namespace parlearn::detail
