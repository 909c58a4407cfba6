#include "recommenders/feature_rankers/projection.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "core/feature_rows.hpp"

namespace parlearn::detail {

Matrix project(const Projection& projection, const FeatureMatrix& features, const std::string& name, Run& run) {
  const std::int64_t width = projection.width;
  require_memory(static_cast<double>(features.rows()) * static_cast<double>(padded(width)) * sizeof(float),
                 "the factors of " + name);
  Matrix factors(features.rows(), width);
  const std::int64_t grain = feature_grain(features, width);
  run.for_ranges(features.rows(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    RowReader reader(features);
    std::vector<double> sums(width);
    for (std::int64_t row = begin; row < end; ++row) {
      std::copy_n(projection.row(0), width, sums.begin());
      reader.for_each(row, [&](std::int64_t col, double value) {
        if (value != 0) add_scaled(sums.data(), value, projection.row(1 + col), width);
      });
      if (!std::all_of(sums.begin(), sums.end(), [](double sum) { return std::abs(sum) <= kLargestFactor; })) {
        throw std::invalid_argument(name + " has values in row " + std::to_string(row) +
                                    " (counting from 0) too far from the training data's to be scored");
      }
      std::copy(sums.begin(), sums.end(), factors.row(row));
    }
  });
  return factors;
}

}  // namespace parlearn::detail
