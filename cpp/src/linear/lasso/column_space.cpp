#include "linear/lasso/column_space.hpp"

#include "core/partial_sums.hpp"

namespace parlearn::detail {
namespace {

// What it costs to start on a column, in values read.
constexpr std::int64_t kColumnOverhead = 16;

}  // namespace

void ColumnSpace::correlate(Span<Coordinate> columns, const double* image, Run& run) const {
  if (columns.empty()) return;
  const auto mean_size = static_cast<std::int64_t>(stored_in(columns)) / columns.size();
  run.for_ranges(columns.size(), grain_for(mean_size + 1), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t i = begin; i < end; ++i) columns[i].correlation = dot(columns[i].place, image);
  });
}

void ColumnSpace::combine(Span<const Coordinate> columns, double* image, Run& run) const {
  const PartialSums parts(length(), columns.size(), [&](std::int64_t i) {
    return static_cast<double>(2 * (columns[i].place.size + kColumnOverhead));
  });
  const auto add_part = [&](std::int64_t begin, std::int64_t end, double* sums, int thread) {
    StopPoll poll(run, thread);
    for (std::int64_t i = begin; i < end && !poll.after(columns[i].place.size); ++i) {
      if (columns[i].step != 0) add(columns[i].place, columns[i].step, sums);
    }
    return 0.0;
  };
  parts.add_up(add_part, image, run);
}

double stored_in(Span<const Coordinate> columns) {
  std::int64_t total = 0;
  for (const Coordinate& column : columns) total += column.place.size + kColumnOverhead;
  return static_cast<double>(total);
}

}  // namespace parlearn::detail
