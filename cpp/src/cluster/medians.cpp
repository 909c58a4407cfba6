#include "cluster/medians.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "core/feature_rows.hpp"
#include "core/partial_sums.hpp"

namespace parlearn::detail {
namespace {

struct Weighted {
  double value;
  double weight;
};

// Halves the range that holds the median, so the time is linear.
double median_of(std::vector<Weighted>& entries, double total_weight) {
  const auto by_value = [](const Weighted& left, const Weighted& right) { return left.value < right.value; };
  auto begin = entries.begin();
  auto end = entries.end();
  double below = 0;
  while (end - begin > 1) {
    const auto middle = begin + ((end - begin) / 2);
    std::nth_element(begin, middle, end, by_value);
    double through = below;
    for (auto entry = begin; entry != middle; ++entry) through += entry->weight;
    if (2 * through == total_weight) return (std::max_element(begin, middle, by_value)->value + middle->value) / 2;
    if (2 * through > total_weight) {
      end = middle;
    } else {
      begin = middle;
      below = through;
    }
  }
  return begin->value;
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
  std::vector<Weighted> entries(rows.count);
  for (std::int64_t col = first_col; col < end_col && !poll.after(16 * rows.count); ++col) {
    for (std::int64_t at = 0; at < rows.count; ++at) {
      const std::int64_t place = (rows.ids[at] * dense.stride) + col;
      entries[at] = {dense.floats != nullptr ? dense.floats[place] : dense.doubles[place],
                     points.given_weight(rows.ids[at])};
    }
    center[col] = median_of(entries, total);
  }
}

// Only a column that is stored for half of the weight can have a median other than 0.
void sparse_medians(const Points& points, const RowList& rows, double* center, StopPoll& poll) {
  RowReader reader(points.matrix());
  const auto for_entries = [&](const auto& visit) {
    for (std::int64_t at = 0; at < rows.count && !poll.after(16 * points.row_size()); ++at) {
      const double weight = points.given_weight(rows.ids[at]);
      reader.for_each(rows.ids[at], [&](std::int64_t col, double value) { visit(col, Weighted{value, weight}); });
    }
  };
  const double total = weight_of(points, rows);
  std::vector<double> stored(points.cols());
  for_entries([&](std::int64_t col, const Weighted& entry) { stored[col] += entry.weight; });
  std::vector<std::int32_t> places(points.cols(), -1);
  std::vector<std::vector<Weighted>> columns;
  for (std::int64_t col = 0; col < points.cols(); ++col) {
    if (2 * stored[col] < total) continue;
    places[col] = static_cast<std::int32_t>(columns.size());
    columns.emplace_back(stored[col] < total ? 1 : 0, Weighted{0, total - stored[col]});
  }
  for_entries([&](std::int64_t col, const Weighted& entry) {
    if (places[col] >= 0) columns[places[col]].push_back(entry);
  });
  for (std::int64_t col = 0; col < points.cols() && !poll.after(places[col] < 0 ? 1 : 16 * rows.count); ++col) {
    center[col] = places[col] < 0 || columns[places[col]].empty() ? 0 : median_of(columns[places[col]], total);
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
