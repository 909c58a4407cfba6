#pragma once
#include <cstdint>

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
    const SparseView sparse = sparse_;
    const std::int64_t stored = stored_row(matrix_, row);
    const std::int64_t begin = sparse.offsets[stored];
    const std::int64_t end = sparse.offsets[stored + 1];
    const auto falls = [&](const auto* indices) {
      std::int32_t count = 0;
      for (std::int64_t at = begin + 1; at < end; ++at) count |= indices[at] <= indices[at - 1] ? 1 : 0;
      return count > 0;
    };
    if (sparse.indices.int32s() != nullptr ? falls(sparse.indices.int32s()) : falls(sparse.indices.int64s())) {
      return sorter_.for_each(stored, visit);
    }
    for (std::int64_t at = begin; at < end; ++at) visit(sparse.indices[at], sparse.values[at]);
  }

 private:
  const DataMatrix& matrix_;
  const SparseView& sparse_;
  RowReader sorter_;
};

}  // namespace parlearn::detail::data
