#include "schedule/packed_grid.hpp"

#include <numeric>

#include "core/feature_rows.hpp"

namespace parlearn::detail {

PackedGrid::PackedGrid(const FeatureMatrix& features, Span<const std::int32_t> row_sizes,
                       Span<const std::int32_t> band_of_col, GridShape shape, std::uint64_t seed, Run& run)
    : BlockLayout(
          shape, static_cast<std::int32_t>(features.rows()),
          std::accumulate(row_sizes.begin(), row_sizes.end(), std::int64_t{0}),
          [&](std::int32_t row) { return row_sizes[row]; }, seed),
      entries_(entries_before(n_blocks())),
      occupied_(words_before(shape.row_bands) * shape.col_bands) {
  const auto store = [&](const Entry& entry, std::int64_t position, std::int32_t row_band, std::int64_t place) {
    std::uint64_t& word = occupied_[first_word(row_band, band_of_col[entry.col]) + (place / kWordBits)];
    const std::uint64_t bit = std::uint64_t{1} << (place % kWordBits);
    if ((word & bit) != 0) entries_[position - 1].marked_col &= ~kLast;
    word |= bit;
    entries_[position] = {static_cast<std::uint32_t>(entry.col) | kLast, entry.value};
  };
  lay_out([&] { return RowReader(features); }, band_of_col, run, store);
}

}  // namespace parlearn::detail
