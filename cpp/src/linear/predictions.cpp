#include "linear/predictions.hpp"

#include "kernels/dense_api.hpp"
#include "kernels/dispatch.hpp"

namespace parlearn::detail {

bool write_best_classes(const AffineMap& map, const ScoredRows& rows, std::int64_t* places, Run& run) {
  const auto first_largest = kernels::active().dense->first_largest;
  return score_strips(map, rows, run, [&](std::int64_t first, MatrixView<double> scores) {
    for (std::int64_t row = 0; row < scores.rows(); ++row) {
      places[first + row] =
          scores.cols() == 1 ? std::int64_t{scores(row, 0) > 0} : first_largest(scores.row(row), scores.cols());
    }
  });
}

}  // namespace parlearn::detail
