#pragma once
#include <cstdint>

#include "core/memory.hpp"
#include "schedule/block_layout.hpp"
#include "support/entry.hpp"

namespace parlearn::detail {

/// A matrix cut into blocks, with each entry whole.
class BlockGrid : public BlockLayout {
 public:
  /// Stores each value times `scale`.
  BlockGrid(const Csr& matrix, Span<const std::int32_t> col_sizes, float scale, GridShape shape, std::uint64_t seed,
            Run& run)
      : BlockGrid(
            with_col_bands(matrix, partition_columns(col_sizes, shape.col_bands, seed), shape, seed, run, scale)) {}

  /// With the caller's own band for each column.
  static BlockGrid with_col_bands(const Csr& matrix, Span<const std::int32_t> band_of_col, GridShape shape,
                                  std::uint64_t seed, Run& run, float scale = 1);

  [[nodiscard]] Span<const Entry> block(std::int64_t index) const {
    return {entries_.data() + entries_before(index), entries_before(index + 1) - entries_before(index)};
  }

 private:
  BlockGrid(const Csr& matrix, GridShape shape, std::uint64_t seed);

  Buffer<Entry> entries_;
};

}  // namespace parlearn::detail
