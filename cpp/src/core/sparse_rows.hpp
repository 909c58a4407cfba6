#pragma once
#include <cstdint>
#include <numeric>
#include <string_view>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

/// The arrays behind a SparseView.
template <class Real>
struct SparseRows {
  [[nodiscard]] SparseView view(std::int64_t cols) const {
    return {offsets.size() - 1, cols, offsets, indices, values};
  }

  Buffer<std::int64_t> offsets;
  Buffer<std::int32_t> indices;
  Buffer<Real> values;
};

/// Stores what list(row, emit) passes to emit(column, value), in that order. Each row is listed twice, first to count.
/// Each task of `grain` rows has its own copy of `list`, which may therefore hold scratch such as a RowReader.
/// `what` names the result if there is no memory for it.
template <class Real, class List>
SparseRows<Real> collect_rows(std::int64_t n_rows, std::int64_t grain, std::string_view what, const List& list,
                              Run& run) {
  SparseRows<Real> rows;
  rows.offsets = Buffer<std::int64_t>(n_rows + 1);
  run.for_ranges(n_rows, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    List own = list;
    for (std::int64_t row = begin; row < end; ++row) {
      std::int64_t count = 0;
      own(row, [&](std::int64_t /*col*/, double /*value*/) { ++count; });
      rows.offsets[row + 1] = count;
    }
  });
  std::partial_sum(rows.offsets.begin(), rows.offsets.end(), rows.offsets.begin());
  const std::int64_t size = rows.offsets[n_rows];
  require_memory(static_cast<double>(size) * (sizeof(std::int32_t) + sizeof(Real)), what);
  rows.indices = Buffer<std::int32_t>(size);
  rows.values = Buffer<Real>(size);
  run.for_ranges(n_rows, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    List own = list;
    for (std::int64_t row = begin; row < end; ++row) {
      std::int64_t at = rows.offsets[row];
      own(row, [&](std::int64_t col, double value) {
        rows.indices[at] = static_cast<std::int32_t>(col);
        rows.values[at++] = static_cast<Real>(value);
      });
    }
  });
  return rows;
}

}  // namespace parlearn::detail
