#include "decomposition/centered_rows.hpp"

#include <numeric>
#include <utility>

#include "core/feature_rows.hpp"

namespace parlearn::detail {

DataMatrix centered_rows(const DataMatrix& matrix, const ColumnMoments& moments, Buffer<double>& storage, Run& run) {
  std::vector<double> rest = moments.means;
  if (!matrix.is_sparse() || matrix.rows() == 0) return matrix.centered(std::move(rest));
  const double usual_variance =
      std::accumulate(moments.variances.begin(), moments.variances.end(), 0.0) / static_cast<double>(matrix.cols());
  std::vector<double> shifts;
  std::vector<std::int32_t> place(matrix.cols(), -1);  // in `shifts`
  for (std::int64_t col = 0; col < matrix.cols(); ++col) {
    // One 0 would give a column the variance mean^2 / rows, so every row stores those that are shifted.
    const double square = rest[col] * rest[col];
    if (square <= 2 * moments.weight * moments.variances[col] || square <= 1e10 * usual_variance) continue;
    place[col] = static_cast<std::int32_t>(shifts.size());
    shifts.push_back(std::exchange(rest[col], 0));
  }
  if (shifts.empty()) return matrix.centered(std::move(rest));

  SparseView rows = std::get<SparseView>(matrix.features().view());
  require_memory(static_cast<double>(rows.values.size()) * sizeof(double), "centring X");
  storage = Buffer<double>(rows.values.size());
  run.for_ranges(rows.rows, feature_grain(matrix.features()), [&](std::int64_t begin, std::int64_t end, int) {
    for (std::int64_t row = begin; row < end; ++row) {
      std::vector<double> due = shifts;  // once, though a column may be repeated
      for (std::int64_t at = rows.offsets[row]; at < rows.offsets[row + 1]; ++at) {
        const std::int32_t which = place[rows.indices[at]];
        storage[at] = rows.values[at] - (which < 0 ? 0 : std::exchange(due[which], 0));
      }
    }
  });
  rows.values = {storage.data(), rows.values.size()};
  return DataMatrix(rows).centered(std::move(rest));
}

}  // namespace parlearn::detail
