#include "linear/logistic/row_sampler.hpp"

#include <cmath>

#include "core/feature_rows.hpp"

namespace parlearn::detail::logistic {

void RowSampler::measure_rows(Run& run) {
  const FeatureMatrix& features = design_.matrix.features();
  const double* center = design_.matrix.center();
  Vector scales = design_.squares;
  for (double& scale : scales) scale = scale > 0 ? 1 / scale : 0;
  row_norms_.resize(features.rows());
  if (row_norms_.empty()) return;
  run.for_ranges(features.rows(), feature_grain(features), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    RowReader reader(features);
    for (std::int64_t row = begin; row < end; ++row) {
      double norm = 1;
      reader.for_each(row, [&](std::int64_t col, double value) {
        const double offset = value - (center != nullptr ? center[col] : 0);
        norm += offset * offset * scales[col];
      });
      row_norms_[row] = norm;
    }
  });
}

RowSample RowSampler::draw(const Vector& weights, double draws, Run& run) {
  const bool takes_all = std::isinf(draws);
  if (!takes_all && row_norms_.empty()) measure_rows(run);
  const double spacing = takes_all ? 0 : run.ranks().sum(dot(weights, row_norms_, run)) / draws;
  RowSample sample;
  double due = 0.5;
  for (std::int32_t row = 0; row < size_of(weights); ++row) {
    if (!(weights[row] > 0)) continue;
    const double chance = takes_all ? 1 : std::min(1.0, weights[row] * row_norms_[row] / spacing);
    due += chance;
    if (due < 1) continue;
    due -= 1;
    sample.rows.push_back(row);
    sample.factors.push_back(1 / chance);
  }
  return sample;
}

}  // namespace parlearn::detail::logistic
