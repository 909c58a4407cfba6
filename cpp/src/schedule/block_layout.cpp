#include "schedule/block_layout.hpp"

#include <cmath>
#include <numeric>

namespace parlearn::detail {
namespace {

// Below this many entries in a block, fetching its columns from another core outweighs the work on them. The other two
// bound the number of blocks, and keep a row band's factors in a core's cache. None is tuned on a data set.
constexpr std::int64_t kBlockEntries = 2048;
constexpr std::int64_t kMaxColBands = 256;
constexpr std::int64_t kRowsInCache = 1024;

}  // namespace

GridShape choose_grid_shape(std::int64_t rows, std::int64_t cols, std::int64_t entries) {
  const std::int64_t blocks = std::max<std::int64_t>(1, entries / kBlockEntries);
  const auto side = static_cast<std::int64_t>(std::sqrt(static_cast<double>(blocks)));
  const std::int64_t most_row_bands = std::max(side, std::min(rows / kRowsInCache, blocks / 64));
  const std::int64_t row_bands = std::clamp<std::int64_t>(rows, 1, most_row_bands);
  const auto col_bands = std::min<std::int64_t>({blocks / row_bands, kMaxColBands, cols});
  return {static_cast<std::int32_t>(row_bands), static_cast<std::int32_t>(col_bands)};
}

std::vector<std::int32_t> partition_columns(Span<const std::int32_t> col_sizes, std::int32_t n_bands,
                                            std::uint64_t seed) {
  const Bands cols = partition_into_bands(
      static_cast<std::int32_t>(col_sizes.size()), n_bands,
      std::accumulate(col_sizes.begin(), col_sizes.end(), std::int64_t{0}),
      [&](std::int32_t col) { return col_sizes[col]; }, Random(seed, Stream::kBands, 1));
  std::vector<std::int32_t> band_of_col(col_sizes.size());
  for (std::int32_t band = 0; band < n_bands; ++band) {
    for (std::int64_t at = cols.cuts[band]; at < cols.cuts[band + 1]; ++at) {
      band_of_col[cols.order[at]] = col_sizes[cols.order[at]] > 0 ? band : -1;
    }
  }
  return band_of_col;
}

}  // namespace parlearn::detail
