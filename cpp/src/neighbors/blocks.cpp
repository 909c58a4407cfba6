#include "neighbors/blocks.hpp"

#include <numeric>
#include <utility>

#include "kernels/dispatch.hpp"
#include "neighbors/exact_keys.hpp"

namespace parlearn::detail {
namespace {

// Each column's median in three of the rows, which an outlier does not move.
void find_center(const kernels::DenseRows& rows, const kernels::RowList& list, float* center) {
  const auto row = [&](std::int64_t at) {
    return rows.floats + ((list.ids != nullptr ? list.ids[at] : at) * rows.stride);
  };
  const float* a = row(0);
  const float* b = row(list.count / 2);
  const float* c = row(list.count - 1);
  for (std::int64_t col = 0; col < rows.cols; ++col) {
    center[col] = std::max(std::min(a[col], b[col]), std::min(std::max(a[col], b[col]), c[col]));
  }
}

}  // namespace

Blocks::Blocks(const StoredPoints& stored, Matrix basis, Run& run)
    : points(stored), sketcher(stored, std::move(basis)) {
  const std::int64_t stride = padded(width());
  const std::int64_t slots = (points.rows + kLeafSize - 1) / kLeafSize * kLeafSize;
  require_memory(static_cast<double>(slots) * static_cast<double>(((sketcher.projects() ? 8 : 4) * stride) + 40),
                 "the search index");
  Buffer<std::int32_t> all(points.rows);
  std::iota(all.begin(), all.end(), 0);
  panels = Buffer<float>(slots * stride);
  half_norms = Buffer<float>(slots);
  // Sketches of all the features are large, but quick to make again: they only borrow the panels' memory.
  Buffer<float> projected(sketcher.projects() ? points.rows * stride : 0);
  float* first = sketcher.projects() ? projected.data() : panels.data();
  const FeatureMatrix matrix = points.view();
  sketcher.sketch(matrix, all, first, half_norms.data(), run);
  const MatrixView<const float> sketches(first, points.rows, width(), stride);
  order = KdOrder(sketches, kLeafSize, run);
  tree = BoxTree<float>(sketches, order, run);
  errors = Frame(dense_rows(sketches), 1);
  centers = Matrix(order.n_leaves(), width());
  lengths = cosine_lengths(points, run);
  std::vector<Matrix> scratch(run.threads());
  run.for_ranges(order.n_leaves(), 1 + (2048 / width()), [&](std::int64_t begin, std::int64_t end, int thread) {
    Matrix& own = scratch[thread];
    if (own.rows() == 0) own = Matrix(kernels::kPanelRows + kLeafSize, width());
    float* again = own.row(kernels::kPanelRows);
    for (std::int64_t leaf = begin; leaf < end; ++leaf) {
      const Span<const std::int32_t> members = order.rows_of(leaf);
      if (sketcher.projects()) {
        pack(leaf, dense_rows(sketches), {members.data(), 0, members.size()}, own.row(0));
      } else {
        sketcher.shift(matrix, members, again, &half_norms[leaf * kLeafSize]);
        pack(leaf, {again, nullptr, stride, width(), false}, {nullptr, 0, members.size()}, own.row(0));
      }
    }
  });
}

void Blocks::pack(std::int64_t leaf, const kernels::DenseRows& rows, const kernels::RowList& list, float* scratch) {
  // Manhattan and Chebyshev distances come from differences, which need no centre.
  const bool by_differences = uses_differences(points.metric);
  if (!by_differences) find_center(rows, list, centers.row(leaf));
  float* halves = &half_norms[leaf * kLeafSize];
  kernels::active().distance->pack_rows(rows, list, shift_of(leaf), scratch, &panels[leaf * kLeafSize * width()],
                                        halves);
  for (std::int64_t at = 0; at < list.count; ++at) halves[at] = by_differences ? 0 : errors.half_norm(halves[at]);
  std::fill(halves + list.count, halves + kLeafSize, std::numeric_limits<float>::infinity());
}

}  // namespace parlearn::detail
