#include "schedule/block_grid.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/feature_rows.hpp"
#include "core/random.hpp"

namespace parlearn::detail {
namespace {

// Below this many entries a block, fetching its columns from another core outweighs the work on them.
constexpr std::int64_t kBlockEntries = 2048;
constexpr std::int64_t kMaxColBands = 256;
constexpr std::int64_t kRowsInCache = 1024;

// Band b is order[cuts[b]] to order[cuts[b + 1]], and has entries_before[b] entries ahead of it.
struct Bands {
  std::vector<std::int32_t> order;
  std::vector<std::int64_t> cuts{0};
  std::vector<std::int64_t> entries_before{0};
};

template <class SizeOf>
Bands deal(std::int32_t count, std::int32_t n_bands, std::int64_t total, const SizeOf& size_of, Random random) {
  Bands bands;
  bands.order = random.permutation(count);
  std::int64_t position = 0;
  std::int64_t dealt = 0;
  for (std::int32_t left = n_bands; left > 0; --left) {
    const std::int64_t goal = dealt + ((total - dealt) / left);
    const std::int64_t first = position;
    for (; position < count; ++position) {
      const std::int64_t size = size_of(bands.order[position]);
      if (left > 1 && position > first && dealt + (size / 2) >= goal) break;
      dealt += size;
    }
    bands.cuts.push_back(position);
    bands.entries_before.push_back(dealt);
  }
  return bands;
}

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

GridShape choose_grid_shape(std::int64_t rows, std::int64_t cols, std::int64_t entries) {
  const std::int64_t blocks = std::max<std::int64_t>(1, entries / kBlockEntries);
  const auto side = static_cast<std::int64_t>(std::sqrt(static_cast<double>(blocks)));
  const std::int64_t most_row_bands = std::max(side, std::min(rows / kRowsInCache, blocks / 64));
  const std::int64_t row_bands = std::clamp<std::int64_t>(rows, 1, most_row_bands);
  const auto col_bands = std::min<std::int64_t>({blocks / row_bands, kMaxColBands, cols});
  return {static_cast<std::int32_t>(row_bands), static_cast<std::int32_t>(col_bands)};
}

std::vector<std::int32_t> deal_columns(Span<const std::int32_t> col_sizes, std::int32_t n_bands, std::uint64_t seed) {
  const Bands cols = deal(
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

BlockGrid::BlockGrid(GridShape shape, std::int64_t size)
    : shape_(shape), starts_(n_blocks() + 1, size), entries_(size) {}

template <class SizeOf, class MakeReader>
void BlockGrid::fill(std::int32_t n_rows, const SizeOf& size_of, const MakeReader& make_reader,
                     Span<const std::int32_t> band_of_col, std::uint64_t seed, Run& run) {
  const GridShape shape = shape_;
  Bands rows = deal(n_rows, shape.row_bands, entries_.size(), size_of, Random(seed, Stream::kBands, 0));
  run.for_each(shape.row_bands, [&](std::int64_t band, int /*thread*/) {
    auto reader = make_reader();
    const auto each_entry = [&](const auto& visit) {
      for (std::int64_t at = rows.cuts[band]; at < rows.cuts[band + 1]; ++at) {
        const std::int32_t row = rows.order[at];
        reader.for_each(row, [&](auto col, auto value) {
          visit(Entry{row, static_cast<std::int32_t>(col), static_cast<float>(value)});
        });
      }
    };
    std::vector<std::int64_t> cursors(shape.col_bands);
    each_entry([&](const Entry& entry) { ++cursors[band_of_col[entry.col]]; });
    std::int64_t position = rows.entries_before[band];
    for (std::int64_t& cursor : cursors) position += std::exchange(cursor, position);
    std::copy(cursors.begin(), cursors.end(), starts_.begin() + (band * shape.col_bands));
    each_entry([&](const Entry& entry) { entries_[cursors[band_of_col[entry.col]]++] = entry; });
  });
  rows_ = std::move(rows.order);
  row_cuts_ = std::move(rows.cuts);
}

BlockGrid BlockGrid::with_col_bands(const Csr& matrix, Span<const std::int32_t> band_of_col, GridShape shape,
                                    std::uint64_t seed, Run& run, float scale) {
  BlockGrid grid(shape, matrix.size());
  const auto size_of = [&](std::int32_t row) { return matrix.row_size(row); };
  grid.fill(matrix.rows, size_of, [&] { return ScaledRows{matrix, scale}; }, band_of_col, seed, run);
  return grid;
}

BlockGrid BlockGrid::of_features(const FeatureMatrix& features, Span<const std::int32_t> row_sizes,
                                 Span<const std::int32_t> band_of_col, GridShape shape, std::uint64_t seed, Run& run) {
  BlockGrid grid(shape, std::accumulate(row_sizes.begin(), row_sizes.end(), std::int64_t{0}));
  const auto size_of = [&](std::int32_t row) { return row_sizes[row]; };
  const auto make_reader = [&] { return RowReader(features); };
  grid.fill(static_cast<std::int32_t>(features.rows()), size_of, make_reader, band_of_col, seed, run);
  return grid;
}

}  // namespace parlearn::detail
