#include "neighbors/points.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/feature_rows.hpp"
#include "core/sparse_rows.hpp"

namespace parlearn::detail {
namespace {

constexpr const char* kCopy = "a copy of the points";

bool all_are_floats(MatrixView<const float> /*dense*/, std::int64_t /*grain*/, Run& /*run*/) { return true; }

// Pixels and counts are, and they then take half the memory and half the time to read.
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

void store(const SparseView& sparse, StoredPoints& stored, Run& run) {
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
