#pragma once
#include <cstdint>
#include <vector>

#include "core/feature_rows.hpp"
#include "linalg/data/access.hpp"

namespace parlearn::detail::data {

/// Reads rows of a sparse DataMatrix, with no centre. Each thread needs its own.
class SparseEntries {
 public:
  explicit SparseEntries(const DataMatrix& matrix)
      : matrix_(matrix), sparse_(std::get<SparseView>(matrix.features().view())), sorter_(matrix.features()) {}

  /// Calls visit(column, value) once for each stored column, in ascending order. A tidy row is read in place.
  template <class Visit>
  void for_each(std::int64_t row, const Visit& visit) {
    read(row, true, visit);
  }

  /// The same in any order, which spares most unsorted rows a sort.
  template <class Visit>
  void for_each_unordered(std::int64_t row, const Visit& visit) {
    read(row, false, visit);
  }

 private:
  static constexpr std::size_t kMarks = 1 << 17;

  template <class Visit>
  void read(std::int64_t row, bool in_order, const Visit& visit) {
    const SparseView sparse = sparse_;
    const std::int64_t stored = stored_row(matrix_, row);
    const std::int64_t begin = sparse.offsets[stored];
    const std::int64_t end = sparse.offsets[stored + 1];
    const auto needs_sort = [&](const auto* indices) {
      std::int32_t falls = 0;
      for (std::int64_t at = begin + 1; at < end; ++at) falls |= indices[at] <= indices[at - 1] ? 1 : 0;
      return falls > 0 && (in_order || may_repeat(indices + begin, indices + end));
    };
    if (sparse.indices.int32s() != nullptr ? needs_sort(sparse.indices.int32s())
                                           : needs_sort(sparse.indices.int64s())) {
      sorter_.for_each(stored, visit);
      return;
    }
    for (std::int64_t at = begin; at < end; ++at) visit(sparse.indices[at], sparse.values[at]);
  }

  /// Columns that share a mark only cost a needless sort.
  template <class Index>
  bool may_repeat(const Index* begin, const Index* end) {
    marks_.resize(kMarks / 64);
    const auto word_of = [words = marks_.data()](std::size_t col) -> std::uint64_t& {
      return words[col % kMarks / 64];
    };
    std::uint64_t repeats = 0;
    for (const Index* at = begin; at < end; ++at) {
      const std::uint64_t bit = std::uint64_t{1} << (static_cast<std::size_t>(*at) % 64);
      repeats |= word_of(*at) & bit;
      word_of(*at) |= bit;
    }
    for (const Index* at = begin; at < end; ++at) word_of(*at) = 0;
    return repeats != 0;
  }

  const DataMatrix& matrix_;
  const SparseView& sparse_;
  RowReader sorter_;
  std::vector<std::uint64_t> marks_;
};

}  // namespace parlearn::detail::data
