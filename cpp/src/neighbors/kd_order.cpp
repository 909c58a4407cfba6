#include "neighbors/kd_order.hpp"

#include <numeric>
#include <utility>

#include "events/csr.hpp"
#include "neighbors/searcher.hpp"

namespace parlearn::detail {
namespace {

// Below this many values, one thread finishes a subtree while it is in cache.
constexpr std::int64_t kSubtreeValues = 1 << 16;
constexpr std::int64_t kAxisSample = 64;

}  // namespace

template <class Real>
class KdOrder::Builder {
 public:
  Builder(MatrixView<const Real> points, KdOrder& order) : points_(points), order_(order), keyed_(points.rows()) {}

  void build(Run& run) {
    std::vector<Leaves> ranges{{0, order_.n_leaves()}};
    while (!ranges.empty()) {
      std::vector<Leaves> halves(2 * ranges.size());
      run.for_each(static_cast<std::int64_t>(ranges.size()), [&](std::int64_t index, int /*thread*/) {
        const auto [first, last] = ranges[index];
        std::vector<double> moments(2 * points_.cols());
        if (last - first == 1 || (last - first) * order_.leaf_size_ * points_.cols() <= kSubtreeValues) {
          finish(first, last, moments);
        } else {
          const std::int64_t middle = split(first, last, moments);
          halves[2 * index] = {first, middle};
          halves[(2 * index) + 1] = {middle, last};
        }
      });
      const auto is_done = [](const Leaves& range) { return range.second - range.first < 2; };
      halves.erase(std::remove_if(halves.begin(), halves.end(), is_done), halves.end());
      ranges = std::move(halves);
    }
  }

 private:
  using Leaves = std::pair<std::int64_t, std::int64_t>;

  void finish(std::int64_t first, std::int64_t last, std::vector<double>& moments) {
    if (last - first < 2) return;
    const std::int64_t middle = split(first, last, moments);
    finish(first, middle, moments);
    finish(middle, last, moments);
  }

  std::int64_t split(std::int64_t first, std::int64_t last, std::vector<double>& moments) {
    const std::int64_t middle = first + left_leaves(last - first);
    const std::int64_t begin = first * order_.leaf_size_;
    const std::int64_t end = std::min(last * order_.leaf_size_, points_.rows());
    std::int32_t* rows = order_.rows_.data();
    const std::int64_t axis = widest_axis({rows + begin, end - begin}, moments);
    for (std::int64_t at = begin; at < end; ++at) keyed_[at] = {points_(rows[at], axis), rows[at]};
    Match* nth = &keyed_[middle * order_.leaf_size_];
    select_nth(&keyed_[begin], nth, keyed_.data() + end);
    order_.splits_[middle] = {nth->key, axis};
    for (std::int64_t at = begin; at < end; ++at) rows[at] = keyed_[at].row;
    return middle;
  }

  // The axis along which a sample of the rows varies most.
  std::int64_t widest_axis(Span<const std::int32_t> rows, std::vector<double>& moments) const {
    const std::int64_t cols = points_.cols();
    const std::int64_t count = std::min(rows.size(), std::clamp<std::int64_t>(rows.size() / 8, 16, kAxisSample));
    std::fill(moments.begin(), moments.end(), 0.0);
    double* sums = moments.data();
    double* squares = sums + cols;
    const Real* origin = points_.row(rows[0]);
    for (std::int64_t draw = 1; draw < count; ++draw) {
      const Real* point = points_.row(rows[draw * (rows.size() - 1) / (count - 1)]);
      for (std::int64_t col = 0; col < cols; ++col) {
        const double deviation = double{point[col]} - origin[col];
        sums[col] += deviation;
        squares[col] += deviation * deviation;
      }
    }
    for (std::int64_t col = 0; col < cols; ++col) squares[col] -= sums[col] * sums[col] / static_cast<double>(count);
    return std::max_element(squares, squares + cols) - squares;
  }

  MatrixView<const Real> points_;
  KdOrder& order_;
  Buffer<Match> keyed_;  // rows break ties, so copies of a point lie in order
};

template <class Real>
KdOrder::KdOrder(MatrixView<const Real> points, std::int64_t leaf_size, Run& run)
    : leaf_size_(leaf_size), rows_(points.rows()), splits_((points.rows() + leaf_size - 1) / leaf_size) {
  std::iota(rows_.begin(), rows_.end(), 0);
  Builder<Real>(points, *this).build(run);
}

Buffer<std::int32_t> KdOrder::sort_by_leaf(Span<const std::int32_t> query_leaves, Run& run) const {
  if (query_leaves.size() < 1024) {
    Buffer<std::int32_t> order(query_leaves.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](std::int32_t a, std::int32_t b) { return query_leaves[a] < query_leaves[b]; });
    return order;
  }
  Csr membership(static_cast<std::int32_t>(query_leaves.size()), static_cast<std::int32_t>(n_leaves()),
                 query_leaves.size());
  std::iota(membership.offsets.begin(), membership.offsets.end(), 0);
  std::copy(query_leaves.begin(), query_leaves.end(), membership.indices.begin());
  return std::move(transpose(membership, run).indices);
}

template <class Real>
void BoxTree<Real>::add_level(std::int64_t n_children, std::int64_t child_size, const Bound& bound, Run& run) {
  constexpr Real kFar = std::numeric_limits<Real>::infinity();
  const std::int64_t slots = (n_children + kFanOut - 1) / kFanOut * kFanOut;
  Level level{Buffer<Real>(slots * 2 * cols_), Buffer<std::int32_t>(slots)};
  const std::int64_t grain = kFanOut * (1 + ((1 << 14) / child_size / cols_));
  run.for_ranges(slots, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::vector<Real> lows;
    std::vector<Real> highs;
    for (std::int64_t child = begin; child < end; ++child) {
      lows.assign(cols_, kFar);
      highs.assign(cols_, -kFar);
      level.first_rows[child] =
          child < n_children ? bound(child, lows.data(), highs.data()) : std::numeric_limits<std::int32_t>::max();
      Real* box = &level.boxes[(child / kFanOut * 2 * kFanOut * cols_) + (child % kFanOut)];
      for (std::int64_t col = 0; col < cols_; ++col) {
        box[2 * kFanOut * col] = lows[col];
        box[(2 * kFanOut * col) + kFanOut] = highs[col];
      }
    }
  });
  levels_.push_back(std::move(level));
}

template <class Real>
template <class Source>
BoxTree<Real>::BoxTree(MatrixView<const Source> points, const KdOrder& order, Run& run) : cols_(points.cols()) {
  const auto bound_leaf = [&](std::int64_t leaf, Real* lows, Real* highs) {
    const Span<const std::int32_t> rows = order.rows_of(leaf);
    for (const std::int32_t row : rows) {
      for (std::int64_t col = 0; col < points.cols(); ++col) {
        const Real value = points(row, col);
        lows[col] = std::min(lows[col], value);
        highs[col] = std::max(highs[col], value);
      }
    }
    return *std::min_element(rows.begin(), rows.end());
  };
  const auto bound_node = [&](std::int64_t node, Real* lows, Real* highs) {
    const Real* box = boxes(top(), node);
    for (std::int64_t col = 0; col < cols_; ++col, box += 2 * kFanOut) {
      lows[col] = *std::min_element(box, box + kFanOut);
      highs[col] = *std::max_element(box + kFanOut, box + (2 * kFanOut));
    }
    const std::int32_t* first_rows = &levels_.back().first_rows[node * kFanOut];
    return *std::min_element(first_rows, first_rows + kFanOut);
  };
  add_level(order.n_leaves(), order.rows_of(0).size(), bound_leaf, run);
  while (levels_.back().first_rows.size() > kFanOut) {
    add_level(levels_.back().first_rows.size() / kFanOut, kFanOut, bound_node, run);
  }
}

template KdOrder::KdOrder(MatrixView<const float>, std::int64_t, Run&);
template KdOrder::KdOrder(MatrixView<const double>, std::int64_t, Run&);
template BoxTree<float>::BoxTree(MatrixView<const float>, const KdOrder&, Run&);
template BoxTree<double>::BoxTree(MatrixView<const float>, const KdOrder&, Run&);
template BoxTree<double>::BoxTree(MatrixView<const double>, const KdOrder&, Run&);

}  // namespace parlearn::detail
