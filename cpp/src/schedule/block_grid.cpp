#include "schedule/block_grid.hpp"

namespace parlearn::detail {
namespace {

struct ScaledRows {
  const Csr& matrix;
  float scale;

  template <class Visit>
  void for_each(std::int32_t row, const Visit& visit) const {
    const std::int64_t end = matrix.offsets[row + 1];
    for (std::int64_t at = matrix.offsets[row]; at < end; ++at) visit(matrix.indices[at], matrix.values[at] * scale);
  }
};

}  // namespace

BlockGrid::BlockGrid(const Csr& matrix, GridShape shape, std::uint64_t seed)
    : BlockLayout(
          shape, matrix.rows, matrix.size(), [&](std::int32_t row) { return matrix.row_size(row); }, seed),
      entries_(matrix.size()) {}

BlockGrid BlockGrid::with_col_bands(const Csr& matrix, Span<const std::int32_t> band_of_col, GridShape shape,
                                    std::uint64_t seed, Run& run, float scale) {
  BlockGrid grid(matrix, shape, seed);
  grid.lay_out([&] { return ScaledRows{matrix, scale}; }, band_of_col, run,
               [&](const Entry& entry, std::int64_t position, std::int32_t /*row_band*/, std::int64_t /*place*/) {
                 grid.entries_[position] = entry;
               });
  return grid;
}

}  // namespace parlearn::detail
