#include "cluster/medians.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "core/feature_rows.hpp"
#include "core/partial_sums.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

struct Column {
  std::vector<double> values;
  std::vector<double> weights;

  void add(double value, double weight) {
    values.push_back(value);
    weights.push_back(weight);
  }
};

// Midway between the values on either side of a cut, just below or just above `pivot`.
double midway(const double* values, std::int64_t count, double pivot, bool cuts_below) {
  constexpr double kNone = std::numeric_limits<double>::infinity();
  double left = -kNone;
  double right = kNone;
  for (std::int64_t at = 0; at < count; ++at) {
    const bool is_left = cuts_below ? values[at] < pivot : values[at] <= pivot;
    left = std::max(left, is_left ? values[at] : -kNone);
    right = std::min(right, is_left ? kNone : values[at]);
  }
  return left > -kNone && right < kNone ? (left + right) / 2 : pivot;
}

// Quickselect with no branch on the values, from a pivot that is likely to be close. It overwrites the column.
double median_of(Column& column, double total_weight, double pivot) {
  double* values = column.values.data();
  double* weights = column.weights.data();
  auto count = static_cast<std::int64_t>(column.values.size());
  Random random(0, Stream::kSeeding);
  for (double weight_before = 0;; pivot = values[random.below(count)]) {
    double below = 0;
    double at_or_below = 0;
#pragma omp simd simdlen(4) reduction(+ : below, at_or_below)
    for (std::int64_t at = 0; at < count; ++at) {
      const double weight = weights[at];
      below += values[at] < pivot ? weight : 0;
      at_or_below += values[at] <= pivot ? weight : 0;
    }
    const bool goes_down = 2 * (weight_before + below) >= total_weight;
    if (!goes_down && 2 * (weight_before + at_or_below) > total_weight) return pivot;
    const double side = goes_down ? -1 : 1;
    if (2 * (weight_before + (goes_down ? below : at_or_below)) == total_weight)
      return midway(values, count, pivot, goes_down);
    std::int64_t kept = 0;
    for (std::int64_t at = 0; at < count; ++at) {
      const double value = values[at];
      values[kept] = value;
      weights[kept] = weights[at];
      kept += side * value > side * pivot ? 1 : 0;
    }
    if (kept == 0) return pivot;  // only by the rounding of the weights
    count = kept;
    if (!goes_down) weight_before += at_or_below;
  }
}

double weight_of(const Points& points, const RowList& rows) {
  double total = 0;
  for (std::int64_t at = 0; at < rows.count; ++at) total += points.given_weight(rows.ids[at]);
  return total;
}

void dense_medians(const Points& points, const RowList& rows, std::int64_t first_col, std::int64_t end_col,
                   double* center, StopPoll& poll) {
  const kernels::DenseRows& dense = points.dense();
  const double total = weight_of(points, rows);
  std::vector<double> weights(rows.count);
  for (std::int64_t at = 0; at < rows.count; ++at) weights[at] = points.given_weight(rows.ids[at]);
  Column column{std::vector<double>(rows.count), {}};
  for (std::int64_t col = first_col; col < end_col && !poll.after(16 * rows.count); ++col) {
    for (std::int64_t at = 0; at < rows.count; ++at) {
      const std::int64_t place = (rows.ids[at] * dense.stride) + col;
      column.values[at] = dense.floats != nullptr ? dense.floats[place] : dense.doubles[place];
    }
    column.weights = weights;
    center[col] = median_of(column, total, center[col]);
  }
}

// Only a column that is stored for half of the weight can have a median other than 0.
void sparse_medians(const Points& points, const RowList& rows, double* center, StopPoll& poll) {
  RowReader reader(points.matrix());
  const auto for_entries = [&](const auto& visit) {
    for (std::int64_t at = 0; at < rows.count && !poll.after(16 * points.row_size()); ++at) {
      const double weight = points.given_weight(rows.ids[at]);
      reader.for_each(rows.ids[at], [&](std::int64_t col, double value) { visit(col, value, weight); });
    }
  };
  const double total = weight_of(points, rows);
  std::vector<double> stored(points.cols());
  for_entries([&](std::int64_t col, double /*value*/, double weight) { stored[col] += weight; });
  std::vector<std::int32_t> places(points.cols(), -1);
  std::vector<Column> columns;
  for (std::int64_t col = 0; col < points.cols(); ++col) {
    if (2 * stored[col] < total) continue;
    places[col] = static_cast<std::int32_t>(columns.size());
    columns.emplace_back();
    if (stored[col] < total) columns.back().add(0, total - stored[col]);
  }
  for_entries([&](std::int64_t col, double value, double weight) {
    if (places[col] >= 0) columns[places[col]].add(value, weight);
  });
  for (std::int64_t col = 0; col < points.cols() && !poll.after(places[col] < 0 ? 1 : 16 * rows.count); ++col) {
    center[col] = places[col] < 0 ? 0 : median_of(columns[places[col]], total, center[col]);
  }
}

}  // namespace

void move_to_medians(const Points& points, const Members& members, Centers& centers, Run& run) {
  const std::int64_t strip = points.sparse() != nullptr ? points.cols() : kRowPadding;
  const std::int64_t n_strips = (points.cols() + strip - 1) / strip;
  const std::int64_t n_tasks = centers.slots() * n_strips;
  const std::int64_t grain = grain_for(1 + (8 * points.rows() * points.row_size() / n_tasks));
  run.for_ranges(n_tasks, grain, [&](std::int64_t begin, std::int64_t end, int thread) {
    StopPoll poll(run, thread);
    for (std::int64_t task = begin; task < end; ++task) {
      const RowList rows = members.of(task / n_strips);
      double* center = centers.row(task / n_strips);
      const std::int64_t first = task % n_strips * strip;
      if (rows.count == 0) continue;
      points.sparse() != nullptr
          ? sparse_medians(points, rows, center, poll)
          : dense_medians(points, rows, first, std::min(points.cols(), first + strip), center, poll);
    }
  });
}

}  // namespace parlearn::detail
