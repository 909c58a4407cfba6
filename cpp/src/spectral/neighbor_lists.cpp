#include "spectral/neighbor_lists.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "core/feature_rows.hpp"

namespace parlearn::detail {
namespace {

template <class T, class Start>
Buffer<T> gather(const Buffer<T>& values, Span<const std::int32_t> rows, const Start& start_of) {
  if (values.empty()) return {};
  std::int64_t size = 0;
  for (const std::int32_t row : rows) size += start_of(row + 1) - start_of(row);
  require_memory(static_cast<double>(size) * sizeof(T), "a copy of the points");
  Buffer<T> chosen(size);
  T* next = chosen.data();
  for (const std::int32_t row : rows) {
    next = std::copy(values.data() + start_of(row), values.data() + start_of(row + 1), next);
  }
  return chosen;
}

StoredPoints subset(const StoredPoints& points, Span<const std::int32_t> rows) {
  const auto start_of = [&](std::int64_t row) { return points.is_sparse() ? points.offsets[row] : row * points.cols; };
  StoredPoints chosen;
  chosen.rows = rows.size();
  chosen.cols = points.cols;
  chosen.floats = gather(points.floats, rows, start_of);
  chosen.doubles = gather(points.doubles, rows, start_of);
  chosen.indices = gather(points.indices, rows, start_of);
  if (points.is_sparse()) {
    chosen.offsets = Buffer<std::int64_t>(rows.size() + 1);
    for (std::int64_t at = 0; at < rows.size(); ++at) {
      chosen.offsets[at + 1] = chosen.offsets[at] + start_of(rows[at] + 1) - start_of(rows[at]);
    }
  }
  return chosen;
}

}  // namespace

Neighbors nearest_among(const StoredPoints& points, Span<const std::int32_t> queries, Span<const std::int32_t> among,
                        std::int64_t count, Run& run) {
  NeighborSearchOptions options;
  options.n_neighbors = count;
  const NeighborIndex index(subset(points, among).view(), options, run);
  Neighbors found = index.nearest(subset(points, queries).view(), count, run);
  for (std::int64_t& neighbor : found.indices) neighbor = among[neighbor];
  return found;
}

Neighbors smallest_entries(const FeatureMatrix& distances, std::int64_t count, Run& run) {
  const std::int64_t rows = distances.rows();
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::int64_t stored = stored_before(distances, row + 1) - stored_before(distances, row);
    if (stored >= count) continue;
    throw std::invalid_argument("n_neighbors is " + std::to_string(count) + ", but row " + std::to_string(row) +
                                " of X stores only " + std::to_string(stored) + " distances");
  }
  Neighbors lists{rows, count, std::vector<std::int64_t>(rows * count), std::vector<double>(rows * count)};
  run.for_ranges(rows, feature_grain(distances, 16), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    RowReader reader(distances);
    std::vector<std::pair<double, std::int64_t>> entries;
    for (std::int64_t row = begin; row < end; ++row) {
      entries.clear();
      reader.for_each(row, [&](std::int64_t col, double distance) { entries.emplace_back(distance, col); });
      if (static_cast<std::int64_t>(entries.size()) < count) {
        throw std::invalid_argument("row " + std::to_string(row) + " of X has fewer than n_neighbors distinct columns");
      }
      std::partial_sort(entries.begin(), entries.begin() + count, entries.end());
      if (entries[0].first < 0) {
        throw std::invalid_argument("Negative values in data: row " + std::to_string(row) +
                                    " of X holds a negative distance");
      }
      for (std::int64_t at = 0; at < count; ++at) {
        lists.distances[(row * count) + at] = entries[at].first;
        lists.indices[(row * count) + at] = entries[at].second;
      }
    }
  });
  return lists;
}

}  // namespace parlearn::detail
