#include "linalg/data/access.hpp"

#include <algorithm>

#include "core/partial_sums.hpp"

namespace parlearn::detail::data {

kernels::DenseData dense_rows(const DataMatrix& matrix, std::int64_t begin, std::int64_t end, std::int64_t first,
                              std::int64_t count) {
  const double* center = matrix.center() != nullptr ? matrix.center() + first : nullptr;
  const kernels::RowSubset rows{matrix.row_numbers(), begin, end};
  if (const auto* floats = std::get_if<MatrixView<const float>>(&matrix.features().view())) {
    return {floats->data() + first, nullptr, floats->stride(), count, center, rows};
  }
  const auto& doubles = std::get<MatrixView<const double>>(matrix.features().view());
  return {nullptr, doubles.data() + first, doubles.stride(), count, center, rows};
}

kernels::SparseData sparse_rows(const DataMatrix& matrix, std::int64_t begin, std::int64_t end) {
  const auto& sparse = std::get<SparseView>(matrix.features().view());
  const bool is_wide = sparse.indices.int64s() != nullptr;
  return {sparse.values.floats(),
          sparse.values.doubles(),
          sparse.offsets.int32s(),
          sparse.offsets.int64s(),
          is_wide ? static_cast<const void*>(sparse.indices.int64s()) : sparse.indices.int32s(),
          is_wide ? 8 : 4,
          sparse.offsets[sparse.rows],
          {matrix.row_numbers(), begin, end}};
}

double mean_row_size(const DataMatrix& matrix) {
  return std::max(1.0, static_cast<double>(matrix.stored()) / std::max(1.0, static_cast<double>(matrix.rows())));
}

void sum_over_rows(std::int64_t rows, double row_cycles, double min_rows, const AddRows& add_rows, double* total,
                   std::int64_t size, Run& run) {
  const AddRowsAndScalar add_both = [&](std::int64_t begin, std::int64_t end, double* sums, int /*thread*/) {
    add_rows(begin, end, sums);
    return 0.0;
  };
  sum_over_rows(rows, row_cycles, min_rows, add_both, total, size, run);
}

double sum_over_rows(std::int64_t rows, double row_cycles, double min_rows, const AddRowsAndScalar& add_rows,
                     double* total, std::int64_t size, Run& run) {
  constexpr double kStripCycles = 5e4;
  constexpr double kPartCostPerSum = 32;  // what PartialSums asks of a part
  const auto strip = 4 * static_cast<std::int64_t>(1 + (kStripCycles / 4 / row_cycles));
  const double row_cost = std::min(4 * row_cycles, kPartCostPerSum * static_cast<double>(size) / min_rows);
  // Short sums take no memory to speak of, so only their time counts.
  const double strip_cost = static_cast<double>(strip) * (size > 4096 ? row_cost : row_cycles);
  const PartialSums parts(size, ceil_div(rows, strip), [&](std::int64_t /*strip*/) { return strip_cost; });
  const auto add_part = [&](std::int64_t first, std::int64_t last, double* sums, int thread) {
    double scalar = 0;
    for (std::int64_t at = first; at < last && !run.stopping(thread); ++at) {
      scalar += add_rows(at * strip, std::min(rows, (at + 1) * strip), sums, thread);
    }
    return scalar;
  };
  return parts.add_up(add_part, total, run);
}

}  // namespace parlearn::detail::data
