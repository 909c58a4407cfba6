#include "spectral/all_distances.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "core/feature_rows.hpp"
#include "core/partial_sums.hpp"

namespace parlearn::detail {
namespace {

// Queries are measured this many at a time, interleaved, so that the loops over them become vector code.
constexpr std::int64_t kBatch = 16;
using Lanes = std::array<double, kBatch>;

template <class Real>
Lanes from_dense(const Real* point, const std::vector<Lanes>& queries) {
  Lanes sums{};
  for (const Lanes& column : queries) {
    const double value = *point++;
#pragma omp simd
    for (std::int64_t lane = 0; lane < kBatch; ++lane) sums[lane] += (column[lane] - value) * (column[lane] - value);
  }
  return sums;
}

// Where the point stores nothing, what is left of each query's squared norm makes up the distance.
Lanes from_sparse(const StoredPoints& points, std::int64_t point, const std::vector<Lanes>& queries,
                  const Lanes& norms) {
  Lanes sums{};
  Lanes covered{};
  for (std::int64_t at = points.offsets[point]; at < points.offsets[point + 1]; ++at) {
    const Lanes& column = queries[points.indices[at]];
    for (std::int64_t lane = 0; lane < kBatch; ++lane) {
      sums[lane] += (column[lane] - points.doubles[at]) * (column[lane] - points.doubles[at]);
      covered[lane] += column[lane] * column[lane];
    }
  }
  for (std::int64_t lane = 0; lane < kBatch; ++lane) sums[lane] += std::max(0.0, norms[lane] - covered[lane]);
  return sums;
}

Lanes from_point(const StoredPoints& points, std::int64_t point, const std::vector<Lanes>& queries,
                 const Lanes& norms) {
  if (points.is_sparse()) return from_sparse(points, point, queries, norms);
  if (points.floats.empty()) return from_dense(&points.doubles[point * points.cols], queries);
  return from_dense(&points.floats[point * points.cols], queries);
}

struct Batch {
  std::vector<Lanes> columns;
  std::vector<double> distances;
};

}  // namespace

void all_squared_distances(const FeatureMatrix& queries, const StoredPoints& points,
                           const std::function<void(std::int64_t, Span<const double>)>& take, Run& run) {
  const double busy = std::min<std::int64_t>(run.threads(), 1 + (queries.rows() / kBatch));
  require_memory(busy * sizeof(Lanes) * static_cast<double>(points.rows + points.cols), "the kernel's scratch space");
  const std::int64_t cost = kBatch * (1 + (stored_before(points.view(), points.rows) / points.rows));
  std::vector<Batch> batches(run.threads());
  run.for_ranges(queries.rows(), kBatch, [&](std::int64_t begin, std::int64_t end, int thread) {
    std::vector<Lanes>& columns = batches[thread].columns;
    std::vector<double>& distances = batches[thread].distances;
    columns.resize(points.cols);
    distances.resize(kBatch * points.rows);
    Lanes norms{};
    RowReader reader(queries);
    for (std::int64_t lane = 0; lane < end - begin; ++lane) {
      reader.for_each(begin + lane, [&](std::int64_t col, double value) {
        columns[col][lane] = value;
        norms[lane] += value * value;
      });
    }
    StopPoll poll(run, thread);
    for (std::int64_t point = 0; point < points.rows; ++point) {
      if (poll.after(cost)) return;
      const Lanes sums = from_point(points, point, columns, norms);
      for (std::int64_t lane = 0; lane < kBatch; ++lane) distances[(lane * points.rows) + point] = sums[lane];
    }
    for (std::int64_t lane = 0; lane < end - begin; ++lane) {
      take(begin + lane, {&distances[lane * points.rows], points.rows});
      reader.for_each(begin + lane, [&](std::int64_t col, double /*value*/) { columns[col][lane] = 0; });
    }
  });
}

}  // namespace parlearn::detail
