#include "recommenders/feature_rankers/standardized_side.hpp"

#include <algorithm>
#include <utility>

#include "core/partial_sums.hpp"
#include "recommenders/base/wide_dot.hpp"

namespace parlearn::detail {
namespace {

RowGroups one_group(std::vector<std::int32_t> rows) {
  const auto size = static_cast<std::int64_t>(rows.size());
  return {std::move(rows), {0, size}};
}

}  // namespace

StandardizedSide::StandardizedSide(const FeatureMatrix& features, std::vector<std::int32_t> trained_rows,
                                   double constant, Run& run)
    : n_rows_(features.rows()),
      trained_(one_group(std::move(trained_rows))),
      scales_(measure_columns(features, trained_, run)),
      stored_(features, trained_, scales_.factors, run),
      shifts_(1 + features.cols()) {
  shifts_[0] = constant;
  const double share = 1 / static_cast<double>(trained_.rows.size());
  for (std::int64_t place = 0; place < trained_[0].size(); ++place) {
    if (place % 256 == 0) run.check_interrupt();
    stored_.for_each(place, [&](std::int64_t col, float value) { shifts_[1 + col] -= share * value; });
  }
}

Matrix StandardizedSide::multiply(const double* weights, std::int64_t width, Run& run) const {
  std::vector<double> shared(width);
  const auto add_shifts = [&](std::int64_t begin, std::int64_t end, double* sums, int /*thread*/) {
    for (std::int64_t col = begin; col < end; ++col) add_scaled(sums, shifts_[col], weights + (col * width), width);
    return 0.0;
  };
  PartialSums(width, cols(), [&](std::int64_t /*col*/) { return width; }).add_up(add_shifts, shared.data(), run);

  Matrix factors(n_rows_, width);
  const std::int64_t n_trained = trained_[0].size();
  const std::int64_t grain = rows_per_task(width * (1 + (stored_.stored(0, n_trained) / n_trained)));
  run.for_ranges(n_trained, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::vector<double> sums;
    for (std::int64_t place = begin; place < end; ++place) {
      sums = shared;
      stored_.for_each(place, [&](std::int64_t col, float value) {
        add_scaled(sums.data(), value, weights + ((1 + col) * width), width);
      });
      std::copy(sums.begin(), sums.end(), factors.row(trained_.rows[place]));
    }
  });
  return factors;
}

void StandardizedSide::multiply_transposed(const double* slopes, std::int64_t width, double* gradient, Run& run) const {
  const auto cost_of = [&](std::int64_t place) { return width * (1 + stored_.stored(place, place + 1)); };
  const auto add_rows = [&](std::int64_t begin, std::int64_t end, double* sums, int thread) {
    StopPoll poll(run, thread);
    for (std::int64_t place = begin; place < end && !poll.after(cost_of(place)); ++place) {
      const double* slope = slopes + (trained_.rows[place] * width);
      add_scaled(sums, 1, slope, width);
      stored_.for_each(
          place, [&](std::int64_t col, float value) { add_scaled(sums + ((1 + col) * width), value, slope, width); });
    }
    return 0.0;
  };
  PartialSums(cols() * width, trained_[0].size(), cost_of).add_up(add_rows, gradient, run);

  const std::vector<double> total(gradient, gradient + width);
  std::fill_n(gradient, width, 0.0);
  run.for_ranges(cols(), rows_per_task(width), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t col = begin; col < end; ++col) {
      add_scaled(gradient + (col * width), shifts_[col], total.data(), width);
    }
  });
}

Projection StandardizedSide::projection(const double* weights, std::int64_t width) const {
  Projection projection{width, Buffer<double>(cols() * width)};
  double* constant = projection.weights.data();
  add_scaled(constant, shifts_[0], weights, width);
  for (std::int64_t col = 1; col < cols(); ++col) {
    double* row = constant + (col * width);
    add_scaled(row, scales_.factors[col - 1], weights + (col * width), width);
    add_scaled(constant, -scales_.means[col - 1], row, width);
  }
  return projection;
}

}  // namespace parlearn::detail
