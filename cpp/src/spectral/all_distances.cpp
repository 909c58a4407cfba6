#include "spectral/all_distances.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "core/feature_rows.hpp"
#include "core/partial_sums.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/neighbors_api.hpp"

namespace parlearn::detail {
namespace {

// Queries are measured a batch at a time, laid out as a leaf of the kd-tree.
constexpr std::int64_t kBatch = kernels::kTreeLeaf;
using Lanes = std::array<double, kBatch>;

struct alignas(64) Batch {
  std::vector<Lanes> columns;
  Lanes norms;
  std::vector<double> point;
  std::vector<double> distances;
};

Lanes from_dense(const StoredPoints& points, std::int64_t point, Batch& batch) {
  const std::int64_t first = point * points.cols;
  if (!points.floats.empty()) batch.point.assign(&points.floats[first], &points.floats[first] + points.cols);
  const double* values = points.floats.empty() ? &points.doubles[first] : batch.point.data();
  Lanes sums{};
  kernels::active().neighbors->squared.tree_leaf(values, batch.columns[0].data(), points.cols, 0, sums.data());
  return sums;
}

// Where the point stores nothing, what is left of each query's squared norm makes up the distance.
Lanes from_sparse(const StoredPoints& points, std::int64_t point, const Batch& batch) {
  Lanes sums{};
  Lanes covered{};
  for (std::int64_t at = points.offsets[point]; at < points.offsets[point + 1]; ++at) {
    const Lanes& column = batch.columns[points.indices[at]];
    for (std::int64_t lane = 0; lane < kBatch; ++lane) {
      sums[lane] += (column[lane] - points.doubles[at]) * (column[lane] - points.doubles[at]);
      covered[lane] += column[lane] * column[lane];
    }
  }
  for (std::int64_t lane = 0; lane < kBatch; ++lane) sums[lane] += std::max(0.0, batch.norms[lane] - covered[lane]);
  return sums;
}

}  // namespace

void all_squared_distances(const FeatureMatrix& queries, const StoredPoints& points,
                           const std::function<void(std::int64_t, Span<const double>)>& take, Run& run) {
  const double busy = std::min<std::int64_t>(run.threads(), 1 + (queries.rows() / kBatch));
  require_memory(busy * sizeof(Lanes) * static_cast<double>(points.rows + points.cols), "the kernel's scratch space");
  const std::int64_t cost = kBatch * (1 + (stored_before(points.view(), points.rows) / points.rows));
  std::vector<Batch> batches(run.threads());
  run.for_ranges(queries.rows(), kBatch, [&](std::int64_t begin, std::int64_t end, int thread) {
    Batch& batch = batches[thread];
    std::vector<Lanes>& columns = batch.columns;
    std::vector<double>& distances = batch.distances;
    columns.resize(points.cols);
    distances.resize(kBatch * points.rows);
    batch.norms = {};
    RowReader reader(queries);
    for (std::int64_t lane = 0; lane < end - begin; ++lane) {
      reader.for_each(begin + lane, [&](std::int64_t col, double value) {
        columns[col][lane] = value;
        batch.norms[lane] += value * value;
      });
    }
    StopPoll poll(run, thread);
    for (std::int64_t point = 0; point < points.rows; ++point) {
      if (poll.after(cost)) return;
      const Lanes sums = points.is_sparse() ? from_sparse(points, point, batch) : from_dense(points, point, batch);
      for (std::int64_t lane = 0; lane < kBatch; ++lane) distances[(lane * points.rows) + point] = sums[lane];
    }
    for (std::int64_t lane = 0; lane < end - begin; ++lane) {
      take(begin + lane, {&distances[lane * points.rows], points.rows});
      reader.for_each(begin + lane, [&](std::int64_t col, double /*value*/) { columns[col][lane] = 0; });
    }
  });
}

}  // namespace parlearn::detail
