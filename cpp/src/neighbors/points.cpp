#include "neighbors/points.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <string>
#include <utility>

#include "core/feature_rows.hpp"
#include "core/sparse_rows.hpp"

namespace parlearn::detail {
namespace {

constexpr const char* kCopy = "a copy of the points";

bool all_are_floats(MatrixView<const float> /*dense*/, std::int64_t /*grain*/, Run& /*run*/) { return true; }

// Are all values exact in float32? Pixels and counts are, and then take half the memory and half the time to read.
bool all_are_floats(MatrixView<const double> dense, std::int64_t grain, Run& run) {
  std::atomic<bool> all{true};
  run.for_ranges(dense.rows(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    const auto is_float = [](double value) { return static_cast<float>(value) == value; };
    for (std::int64_t row = begin; row < end && all.load(std::memory_order_relaxed); ++row) {
      if (!std::all_of(dense.row(row), dense.row(row) + dense.cols(), is_float)) all = false;
    }
  });
  return all;
}

template <class Kept, class Real>
Buffer<Kept> copy_rows(MatrixView<const Real> dense, std::int64_t grain, Run& run) {
  require_memory(static_cast<double>(dense.rows()) * static_cast<double>(dense.cols()) * sizeof(Kept), kCopy);
  Buffer<Kept> kept(dense.rows() * dense.cols());
  run.for_ranges(dense.rows(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      std::copy_n(dense.row(row), dense.cols(), &kept[row * dense.cols()]);
    }
  });
  return kept;
}

template <class Real>
void store(MatrixView<const Real> dense, StoredPoints& stored, Run& run) {
  const std::int64_t grain = feature_grain(dense);
  if (all_are_floats(dense, grain, run)) {
    stored.floats = copy_rows<float>(dense, grain, run);
  } else {
    stored.doubles = copy_rows<double>(dense, grain, run);
  }
}

// A graph's zeros are distances, and its rows often come nearest first, so it is kept as it is.
void store_graph(const SparseView& graph, StoredPoints& stored, Run& run) {
  const std::int64_t size = graph.offsets[graph.rows];
  require_memory(12 * static_cast<double>(size), kCopy);
  stored.offsets = Buffer<std::int64_t>(graph.rows + 1);
  stored.indices = Buffer<std::int32_t>(size);
  stored.doubles = Buffer<double>(size);
  for (std::int64_t row = 0; row <= graph.rows; ++row) stored.offsets[row] = graph.offsets[row];
  run.for_ranges(size, 1 << 19, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = begin; at < end; ++at) stored.indices[at] = static_cast<std::int32_t>(graph.indices[at]);
    for (std::int64_t at = begin; at < end; ++at) stored.doubles[at] = graph.values[at];
  });
}

void store(const SparseView& sparse, StoredPoints& stored, Run& run) {
  if (stored.metric == NeighborMetric::kPrecomputed) return store_graph(sparse, stored, run);
  const FeatureMatrix matrix(sparse);
  const auto list = [reader = RowReader(matrix)](std::int64_t row, const auto& emit) mutable {
    reader.for_each(row, [&](std::int64_t col, double value) {
      if (value != 0) emit(col, value);
    });
  };
  SparseRows<double> rows = collect_rows<double>(sparse.rows, feature_grain(matrix, 8), kCopy, list, run);
  stored.offsets = std::move(rows.offsets);
  stored.indices = std::move(rows.indices);
  stored.doubles = std::move(rows.values);
}

}  // namespace

void check_layout(NeighborMetric metric, const std::vector<double>& w, const FeatureMatrix& points) {
  const std::string subject = std::string("metric='") + name_of(metric) + "' ";
  const std::string found = ", but X has " + std::to_string(points.cols()) + " columns";
  const bool needs_dense = metric == NeighborMetric::kChebyshev || metric == NeighborMetric::kMinkowski ||
                           metric == NeighborMetric::kHaversine || metric == NeighborMetric::kHamming;
  if (needs_dense && std::holds_alternative<SparseView>(points.view())) {
    const char* unless = metric == NeighborMetric::kMinkowski ? " unless p is 1 or 2, with no weights" : "";
    throw std::invalid_argument(subject + "needs dense points" + unless + "; X.toarray() gives them");
  }
  if (metric == NeighborMetric::kHaversine && points.cols() != 2) {
    throw std::invalid_argument(subject + "needs a latitude and a longitude, in radians" + found);
  }
  if (metric == NeighborMetric::kPrecomputed && points.cols() != points.rows()) {
    throw std::invalid_argument(subject + "needs a square matrix of distances" + found + " and " +
                                std::to_string(points.rows()) + " rows");
  }
  if (!w.empty() && static_cast<std::int64_t>(w.size()) != points.cols()) {
    throw std::invalid_argument("w has " + std::to_string(w.size()) + " weights" + found);
  }
}

void check_points(const FeatureMatrix& points, const NeighborSearchOptions& options, Run& run) {
  const NeighborMetric metric = neighbor_metric(options);
  check_layout(metric, options.w, points);
  if (metric == NeighborMetric::kPrecomputed) return check_distances(points, "X", run);
  const bool allows_nan = metric == NeighborMetric::kExternal && !std::holds_alternative<SparseView>(points.view());
  allows_nan ? check_features_allowing_nan(points, "X", run) : check_features(points, "X", run);
}

void check_queries(const FeatureMatrix& queries, const StoredPoints& points, Run& run) {
  const std::int64_t width = takes_distances(points.metric) ? points.rows : points.cols;
  if (points.metric == NeighborMetric::kPrecomputed && queries.cols() == width)
    return check_distances(queries, "X", run);
  check_features(queries, width, "X", run);
}

FeatureMatrix StoredPoints::view() const {
  if (is_sparse()) return SparseView{rows, cols, offsets, indices, doubles};
  if (floats.empty()) return MatrixView<const double>(doubles.data(), rows, cols);
  return MatrixView<const float>(floats.data(), rows, cols);
}

StoredPoints store_points(const FeatureMatrix& points, NeighborMetric metric, Run& run) {
  StoredPoints stored;
  stored.metric = metric;
  stored.rows = points.rows();
  stored.cols = points.cols();
  std::visit([&](const auto& view) { store(view, stored, run); }, points.view());
  return stored;
}

}  // namespace parlearn::detail
