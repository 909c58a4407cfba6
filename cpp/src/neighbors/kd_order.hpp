#pragma once
// Rows sorted into the leaves of a kd-tree, and the bounding boxes above them.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <vector>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "kernels/neighbors_api.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Every leaf but the last is full. A range of leaves splits after the largest power of two below its length, so
/// aligned groups of leaves are subtrees, and the tree needs no pointers.
class KdOrder {
 public:
  KdOrder() = default;
  template <class Real>
  KdOrder(MatrixView<const Real> points, std::int64_t leaf_size, Run& run);

  [[nodiscard]] std::int64_t n_leaves() const { return splits_.size(); }
  /// All the rows, leaf after leaf.
  [[nodiscard]] Span<const std::int32_t> rows() const { return rows_; }
  [[nodiscard]] Span<const std::int32_t> rows_of(std::int64_t leaf) const {
    return {&rows_[leaf * leaf_size_], std::min(leaf_size_, rows_.size() - (leaf * leaf_size_))};
  }

  /// The leaf whose cell holds a point.
  template <class Real>
  [[nodiscard]] std::int32_t leaf_containing(const Real* point) const {
    std::int64_t leaf = 0;
    for (std::int64_t step = left_leaves(n_leaves()); step > 0; step /= 2) {
      if (leaf + step >= n_leaves()) continue;
      const Split& split = splits_[leaf + step];
      leaf += point[split.axis] > split.value ? step : 0;
    }
    return static_cast<std::int32_t>(leaf);
  }

  /// The positions 0 to homes.size() - 1, in order of their leaves.
  [[nodiscard]] Buffer<std::int32_t> sort_by_leaf(Span<const std::int32_t> query_leaves, Run& run) const;

 private:
  struct Split {
    double value;
    std::int64_t axis;
  };
  template <class Real>
  class Builder;

  static std::int64_t left_leaves(std::int64_t count) {
    return count < 2 ? 0 : std::int64_t{1} << (63 - __builtin_clzll(count - 1));
  }

  std::int64_t leaf_size_ = 1;
  Buffer<std::int32_t> rows_;
  Buffer<Split> splits_;  // at the first leaf on a split's upper side
};

/// Node j of a level has kFanOut children, from j * kFanOut on. Those of level 0 are leaves, and the top has one node.
template <class Real>
class BoxTree {
 public:
  static constexpr std::int64_t kFanOut = kernels::kFanOut;

  BoxTree() = default;
  template <class Source>
  BoxTree(MatrixView<const Source> points, const KdOrder& order, Run& run);

  [[nodiscard]] int top() const { return static_cast<int>(levels_.size()) - 1; }
  /// For each axis, the children's lows and then their highs. A missing child is infinitely far from everything.
  [[nodiscard]] const Real* boxes(int level, std::int64_t node) const {
    return &levels_[level].boxes[node * 2 * kFanOut * cols_];
  }
  /// The lowest row below a child of this level, which may settle a tie without a visit.
  [[nodiscard]] std::int32_t first_row(int level, std::int64_t child) const { return levels_[level].first_rows[child]; }

 private:
  struct Level {
    Buffer<Real> boxes;
    Buffer<std::int32_t> first_rows;
  };
  // Fills a child's lows and highs, and returns its first row.
  using Bound = std::function<std::int32_t(std::int64_t child, Real* lows, Real* highs)>;
  void add_level(std::int64_t n_children, std::int64_t child_size, const Bound& bound, Run& run);

  std::int64_t cols_ = 0;
  std::vector<Level> levels_;
};

}  // namespace parlearn::detail
