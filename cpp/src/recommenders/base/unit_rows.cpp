#include "recommenders/base/unit_rows.hpp"

#include <algorithm>

#include "recommenders/base/wide_dot.hpp"

namespace parlearn::detail {

void write_unit_row(const Matrix& factors, std::int64_t row, float* direction) {
  const double norm = wide_norm(factors.row(row), factors.cols());
  const double scale = norm > 0 ? 1 / norm : 0;
  std::transform(factors.row(row), factors.row(row) + factors.cols(), direction,
                 [=](float value) { return static_cast<float>(value * scale); });
}

Matrix unit_rows(const Matrix& factors, Run& run) {
  Matrix directions(factors.rows(), factors.cols());
  run.for_ranges(factors.rows(), rows_per_task(factors.cols()),
                 [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                   for (std::int64_t row = begin; row < end; ++row) write_unit_row(factors, row, directions.row(row));
                 });
  return directions;
}

}  // namespace parlearn::detail
