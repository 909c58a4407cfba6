#include "linear/lasso/folds.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/feature_rows.hpp"
#include "core/partial_sums.hpp"
#include "kernels/dispatch.hpp"

namespace parlearn::detail {

std::vector<double> path_errors(const LassoPath& path, const Descent& descent, MatrixView<const double> targets,
                                const std::vector<double>& weights) {
  const Design& design = descent.design();
  const auto n_alphas = static_cast<std::int64_t>(path.alphas.size());
  std::vector<std::int64_t> starts(design.cols(), -1);  // of each feature's coefficients, if it ever has any
  std::int64_t table_size = 0;
  for (const std::int32_t feature : path.indices) {
    if (starts[feature] < 0) starts[feature] = std::exchange(table_size, table_size + n_alphas);
  }
  Buffer<double> table(table_size);
  std::vector<double> intercepts(n_alphas, descent.target_mean());
  for (std::int64_t alpha = 0; alpha < n_alphas; ++alpha) {
    for (std::int64_t at = path.offsets[alpha]; at < path.offsets[alpha + 1]; ++at) {
      table[starts[path.indices[at]] + alpha] = path.values[at];
      intercepts[alpha] -= design.mean(path.indices[at]) * path.values[at];
    }
  }

  const DataMatrix& matrix = design.store().matrix();
  const std::int64_t row_cost = n_alphas * (1 + (matrix.stored() / matrix.rows()));
  const auto add = kernels::active().coordinate->doubles.add;
  const auto add_part = [&](std::int64_t begin, std::int64_t end, double* sums, int thread) {
    StopPoll poll(descent.run(), thread);
    RowReader reader(matrix.features());
    std::vector<double> scores;
    for (std::int64_t row = begin; row < end; ++row) {
      if (weights[row] == 0 || poll.after(row_cost)) continue;
      scores = intercepts;
      reader.for_each(row, [&](std::int64_t feature, double value) {
        if (value != 0 && starts[feature] >= 0)
          add(&table[starts[feature]], 0, value, nullptr, scores.data(), n_alphas);
      });
      for (std::int64_t alpha = 0; alpha < n_alphas; ++alpha) {
        const double error = scores[alpha] - targets(row, 0);
        sums[alpha] += weights[row] * error * error;
      }
    }
    return 0.0;
  };
  std::vector<double> errors(n_alphas);
  const auto cost_of = [&](std::int64_t row) { return weights[row] == 0 ? 0 : static_cast<double>(row_cost); };
  PartialSums(n_alphas, matrix.rows(), cost_of).add_up(add_part, errors.data(), descent.run());
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& error : errors) error /= total;
  return errors;
}

}  // namespace parlearn::detail
