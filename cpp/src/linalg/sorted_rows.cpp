#include "linalg/sorted_rows.hpp"

#include <cstdint>

#include "core/feature_rows.hpp"

namespace parlearn::detail {

SortedRows::SortedRows(const FeatureMatrix& matrix, Run& run) : diagonal(matrix.rows()) {
  const auto list = [this, reader = RowReader(matrix)](std::int64_t row, const auto& emit) mutable {
    reader.for_each(row, [&](std::int64_t col, double value) {
      if (col == row) {
        diagonal[row] = value;
      } else if (value != 0) {
        emit(col, value);
      }
    });
  };
  SparseRows::operator=(
      collect_rows<double>(matrix.rows(), feature_grain(matrix, 8), "a copy of the matrix", list, run));
}

}  // namespace parlearn::detail
