#pragma once
#include <cstdint>

#include "core/memory.hpp"
#include "parlearn/feature_matrix.hpp"
#include "schedule/block_layout.hpp"

namespace parlearn::detail {

/// Sparse features cut into blocks, in 8 bytes an entry. Entries hold no row. Instead a block has a bit for each row of
/// its band, which is set if the row has entries there, and each row's last entry is marked.
class PackedGrid : public BlockLayout {
 public:
  /// From checked features, whose rows have `row_sizes` entries as RowReader gives them.
  PackedGrid(const FeatureMatrix& features, Span<const std::int32_t> row_sizes, Span<const std::int32_t> band_of_col,
             GridShape shape, std::uint64_t seed, Run& run);

  static constexpr double kEntryBytes = 8;

  /// Calls visit(row, column, value) for each entry of a block.
  template <class Visit>
  void for_each(std::int32_t row_band, std::int32_t col_band, const Visit& visit) const {
    const Span<const std::int32_t> rows = rows_of(row_band);
    const std::uint64_t* word = occupied_.data() + first_word(row_band, col_band);
    const Packed* entry = entries_.data() + entries_before(index(row_band, col_band));
    for (std::int64_t first = 0; first < rows.size(); first += kWordBits) {
      for (std::uint64_t left = *word++; left != 0; ++entry) {
        visit(rows[first + __builtin_ctzll(left)], entry->marked_col & ~kLast, entry->value);
        left &= left - (entry->marked_col / kLast);  // clears the row's bit after its last entry, with no branch
      }
    }
  }

 private:
  static constexpr std::int64_t kWordBits = 64;
  static constexpr std::uint32_t kLast = 1U << 31;

  struct Packed {
    std::uint32_t marked_col;
    float value;
  };
  static_assert(sizeof(Packed) == kEntryBytes);

  /// The words of one block in each earlier row band, with a spare one for each band's remainder.
  [[nodiscard]] std::int64_t words_before(std::int32_t row_band) const {
    return (rows_before(row_band) / kWordBits) + row_band;
  }
  [[nodiscard]] std::int64_t first_word(std::int32_t row_band, std::int32_t col_band) const {
    const std::int64_t before = words_before(row_band);
    return (before * shape().col_bands) + ((words_before(row_band + 1) - before) * col_band);
  }

  Buffer<Packed> entries_;
  Buffer<std::uint64_t> occupied_;
};

}  // namespace parlearn::detail
