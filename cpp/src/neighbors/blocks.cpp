#include "neighbors/blocks.hpp"

#include <numeric>
#include <utility>

#include "kernels/dispatch.hpp"
#include "neighbors/exact_keys.hpp"

namespace parlearn::detail {
namespace {

void find_mean(const Matrix& sketches, Span<const std::int32_t> rows, float* mean) {
  const float share = 1 / static_cast<float>(rows.size());
  const std::int64_t cols = sketches.cols();
  for (const std::int32_t row : rows) {
    const float* values = sketches.row(row);
    for (std::int64_t col = 0; col < cols; ++col) mean[col] += share * values[col];
  }
}

}  // namespace

Blocks::Blocks(const StoredPoints& stored, Matrix basis, Run& run)
    : points(stored), sketcher(stored, std::move(basis)), leaf_size(2 * kernels::kBlockRows) {
  require_memory(static_cast<double>(points.rows) * static_cast<double>((8 * padded(width())) + 40),
                 "the search index");
  Buffer<std::int32_t> all(points.rows);
  std::iota(all.begin(), all.end(), 0);
  const Matrix sketches = sketcher.sketch(points.view(), all, run).rows;
  const kernels::DenseRows rows = dense_rows(sketches.view());
  order = KdOrder(sketches.view(), leaf_size, run);
  tree = BoxTree<float>(sketches.view(), order, run);
  errors = Frame(rows, 1);
  centers = Matrix(order.n_leaves(), width());
  panels = Buffer<float>(order.n_leaves() * leaf_size * width());
  half_norms = Buffer<float>(order.n_leaves() * leaf_size);
  lengths = cosine_lengths(points, run);
  const bool is_manhattan = points.metric == NeighborMetric::kManhattan;
  run.for_ranges(order.n_leaves(), 1 + (2048 / width()), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Matrix scratch(kernels::kPanelRows, width());
    for (std::int64_t leaf = begin; leaf < end; ++leaf) {
      const Span<const std::int32_t> members = order.rows_of(leaf);
      // Manhattan distances come from differences, which need no centre.
      if (!is_manhattan) find_mean(sketches, members, centers.row(leaf));
      float* halves = &half_norms[leaf * leaf_size];
      kernels::active().distance->pack_rows(rows, {members.data(), 0, members.size()}, shift_of(leaf), scratch.row(0),
                                            &panels[leaf * leaf_size * width()], halves);
      for (std::int64_t at = 0; at < members.size(); ++at) halves[at] = is_manhattan ? 0 : errors.half_norm(halves[at]);
      std::fill(halves + members.size(), halves + leaf_size, std::numeric_limits<float>::infinity());
    }
  });
}

}  // namespace parlearn::detail
