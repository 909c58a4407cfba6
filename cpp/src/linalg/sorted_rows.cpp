#include "linalg/sorted_rows.hpp"

#include <numeric>

#include "core/feature_rows.hpp"

namespace parlearn::detail {

SortedRows::SortedRows(const FeatureMatrix& matrix, Run& run) : diagonal(matrix.rows()), offsets(matrix.rows() + 1) {
  const auto for_rows = [&](const auto& work) {
    run.for_ranges(matrix.rows(), feature_grain(matrix, 8), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      RowReader reader(matrix);
      for (std::int64_t row = begin; row < end; ++row) work(row, reader);
    });
  };
  for_rows([&](std::int64_t row, RowReader& reader) {
    reader.for_each(row, [&](std::int64_t col, double value) { offsets[row + 1] += col != row && value != 0; });
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  indices = Buffer<std::int32_t>(offsets[matrix.rows()]);
  values = Buffer<double>(indices.size());
  for_rows([&](std::int64_t row, RowReader& reader) {
    std::int64_t at = offsets[row];
    reader.for_each(row, [&](std::int64_t col, double value) {
      if (col == row) {
        diagonal[row] = value;
      } else if (value != 0) {
        indices[at] = static_cast<std::int32_t>(col);
        values[at++] = value;
      }
    });
  });
}

}  // namespace parlearn::detail
