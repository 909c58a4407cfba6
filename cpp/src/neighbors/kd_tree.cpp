// A kd-tree for few features. Keys are float64 throughout, and a box's is rounded just as a point's is, so that it
// never exceeds the key of a point inside: there is no error to allow for. A general Minkowski distance is
// costly, so boxes and points get lower bounds first.
#include <array>
#include <optional>

#include "core/feature_rows.hpp"
#include "core/partial_sums.hpp"
#include "kernels/dispatch.hpp"
#include "neighbors/kd_order.hpp"
#include "neighbors/searcher.hpp"

namespace parlearn::detail {
namespace {

using kernels::kFanOut;
using kernels::kTreeLeaf;

class KdTree final : public Searcher {
 public:
  template <class Real>
  KdTree(MatrixView<const Real> points, const StoredPoints& stored, Run& run)
      : kernels_(norm_kernels(stored.metric)),
        cols_(points.cols()),
        order_(points, kTreeLeaf, run),
        tree_(points, order_, run),
        leaves_(order_.n_leaves() * kTreeLeaf * cols_) {
    if (stored.metric == NeighborMetric::kMinkowski) minkowski_.emplace(stored.p, stored.w, cols_);
    run.for_ranges(order_.n_leaves(), 512, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t leaf = begin; leaf < end; ++leaf) {
        double* values = &leaves_[leaf * kTreeLeaf * cols_];
        const Span<const std::int32_t> rows = order_.rows_of(leaf);
        std::fill_n(values, kTreeLeaf * cols_, std::numeric_limits<double>::infinity());
        for (std::int64_t slot = 0; slot < rows.size(); ++slot) {
          for (std::int64_t col = 0; col < cols_; ++col) values[(col * kTreeLeaf) + slot] = points(rows[slot], col);
        }
      }
    });
  }

  void search(const Request& request, Run& run) const override {
    // Queries that lie close together read the same leaves, so they go one after another.
    const Buffer<std::int32_t> sorted = request.of_points ? Buffer<std::int32_t>() : sort(request.queries, run);
    const Span<const std::int32_t> queries = request.of_points ? order_.rows() : sorted;
    run.for_ranges(queries.size(), grain_for(request), [&](std::int64_t begin, std::int64_t end, int thread) {
      RowReader reader(request.queries);
      // Reading them all first lets the cache misses overlap.
      std::vector<double> points((end - begin) * cols_);
      for (std::int64_t at = begin; at < end; ++at) {
        reader.for_each(queries[at],
                        [&](std::int64_t col, double value) { points[((at - begin) * cols_) + col] = value; });
      }
      StopPoll poll(run, thread);
      Walk walk;
      for (std::int64_t at = begin; at < end; ++at) {
        walk.point = &points[(at - begin) * cols_];
        walk.best.start(request, queries[at]);
        walk.n_leaves = 0;
        visit(tree_.top(), 0, walk);
        request.deliver(queries[at], walk.best.sorted());
        if (poll.after(walk.n_leaves * kTreeLeaf * cols_)) return;
      }
    });
  }

 private:
  struct Walk {
    const double* point = nullptr;
    BestMatches best;
    std::int64_t n_leaves = 0;
  };

  // The leaves that a query reads roughly double with each feature. A radius may take in any number of points.
  [[nodiscard]] std::int64_t grain_for(const Request& request) const {
    const std::int64_t listed = std::min(order_.rows().size(), request.k > 0 ? request.k : 4096);
    const std::int64_t cost =
        std::min(leaves_.size(), std::int64_t{128} << std::min<std::int64_t>(cols_, 32)) + (64 * listed);
    return std::clamp<std::int64_t>((1 << 22) / cost, 1, 256);
  }

  Buffer<std::int32_t> sort(const FeatureMatrix& queries, Run& run) const {
    Buffer<std::int32_t> query_leaves(queries.rows());
    run.for_ranges(queries.rows(), 4096, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      RowReader reader(queries);
      std::vector<double> point;
      for (std::int64_t query = begin; query < end; ++query) {
        point.assign(cols_, 0);
        reader.for_each(query, [&](std::int64_t col, double value) { point[col] = value; });
        query_leaves[query] = order_.leaf_containing(point.data());
      }
    });
    return order_.sort_by_leaf(query_leaves, run);
  }

  // Visits the children nearest first.
  void visit(int level, std::int64_t node, Walk& walk) const {
    alignas(64) std::array<double, kFanOut> keys;
    const double* boxes = tree_.boxes(level, node);
    if (minkowski_) {
      kernels::active().neighbors->minkowski_bounds(walk.point, {boxes, boxes + kFanOut, kFanOut, 2 * kFanOut},
                                                    minkowski_->norm(), keys.data());
    } else {
      kernels_.tree_boxes(walk.point, boxes, cols_, keys.data());
    }
    while (true) {
      const int slot = kernels::active().neighbors->find_least(keys.data(), walk.best.cutoff().key);
      if (slot < 0) return;
      const std::int64_t child = (node * kFanOut) + slot;
      const double key = std::exchange(keys[slot], std::numeric_limits<double>::infinity());
      if (key == walk.best.cutoff().key && tree_.first_row(level, child) > walk.best.cutoff().row) continue;
      level == 0 ? scan(child, walk) : visit(level - 1, child, walk);
    }
  }

  // Works out the distances in order of their bounds, until these rule out the rest.
  void scan_by_bounds(std::int64_t leaf, const MinkowskiDistance& distance, Walk& walk) const {
    const kernels::NeighborKernels& kernels = *kernels::active().neighbors;
    alignas(64) std::array<double, kTreeLeaf> bounds;
    const std::int32_t* rows = order_.rows_of(leaf).data();
    const double* values = &leaves_[leaf * kTreeLeaf * cols_];
    kernels.minkowski_bounds(walk.point, {values, values, kTreeLeaf, kTreeLeaf}, distance.norm(), bounds.data());
    for (std::int64_t first = 0; first < kTreeLeaf;) {
      const int least = kernels.find_least(&bounds[first], walk.best.cutoff().key);
      if (least < 0) {
        first += kFanOut;
        continue;
      }
      const std::int64_t slot = first + least;
      bounds[slot] = std::numeric_limits<double>::infinity();
      walk.best.offer({distance(walk.point, values + slot, kTreeLeaf), rows[slot]});
    }
  }

  void scan(std::int64_t leaf, Walk& walk) const {
    ++walk.n_leaves;
    if (minkowski_) return scan_by_bounds(leaf, *minkowski_, walk);
    alignas(64) std::array<double, kTreeLeaf> keys;
    const std::int32_t* rows = order_.rows_of(leaf).data();
    std::uint32_t near =
        kernels_.tree_leaf(walk.point, &leaves_[leaf * kTreeLeaf * cols_], cols_, walk.best.cutoff().key, keys.data());
    for (; near != 0; near &= near - 1) {
      const int slot = __builtin_ctz(near);
      walk.best.offer({keys[slot], rows[slot]});
    }
  }

  const kernels::NormKernels& kernels_;
  std::optional<MinkowskiDistance> minkowski_;
  std::int64_t cols_;
  KdOrder order_;
  BoxTree<double> tree_;
  Buffer<double> leaves_;  // each is cols x kTreeLeaf, padded with infinity
};

}  // namespace

std::unique_ptr<const Searcher> make_kd_tree(const StoredPoints& points, Run& run) {
  require_memory(static_cast<double>(points.rows) * static_cast<double>((9 * points.cols) + 20), "a kd-tree");
  const FeatureMatrix matrix = points.view();
  if (const auto* floats = std::get_if<MatrixView<const float>>(&matrix.view())) {
    return std::make_unique<KdTree>(*floats, points, run);
  }
  return std::make_unique<KdTree>(std::get<MatrixView<const double>>(matrix.view()), points, run);
}

}  // namespace parlearn::detail
