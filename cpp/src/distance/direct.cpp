#include "distance/direct.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/feature_rows.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/neighbors_api.hpp"
#include "linalg/dense_matrix.hpp"

namespace parlearn::detail {

void write_direct_distances(const FeatureMatrix& rows, const Coefficients& centers, double* out, Run& run) {
  check_features(rows, centers.cols, "X", run);
  const DenseMatrix<double> dense(rows.rows(), rows.cols());
  RowReader reader(rows);
  for (std::int64_t row = 0; row < rows.rows(); ++row) {
    reader.for_each(row, [&](std::int64_t col, double value) { dense(row, col) = value; });
  }
  const auto squared_distance = kernels::active().neighbors->squared.key_to_doubles;
  const std::int64_t panel = 1 + (2048 / centers.cols);  // stays in the first-level cache for all the rows
  const std::int64_t grain = 2 * grain_for((centers.cols + 16) * rows.rows());
  run.for_ranges(centers.rows, grain, [&](std::int64_t first, std::int64_t end, int /*thread*/) {
    for (std::vector<double> scratch; first < end; first += panel) {
      const MatrixView<const double> some = centers.read(first, std::min(end, first + panel), scratch);
      for (std::int64_t row = 0; row < rows.rows(); ++row) {
        for (std::int64_t at = 0; at < some.rows(); ++at) {
          out[(row * centers.rows) + first + at] =
              std::sqrt(squared_distance(dense.row(row), some.row(at), some.cols(), some.row(at)));
        }
      }
    }
  });
}

}  // namespace parlearn::detail
