// A kd-tree for few features. Keys are float64 throughout, and a box's is rounded just as a point's is, so that it
// never exceeds the key of a point inside: there is no error to allow for.
#include <array>

#include "core/feature_rows.hpp"
#include "core/partial_sums.hpp"
#include "kernels/dispatch.hpp"
#include "neighbors/kd_order.hpp"
#include "neighbors/searcher.hpp"

namespace parlearn::detail {
namespace {

using kernels::kFanOut;
using kernels::kTreeLeaf;
using Point = std::array<double, kMaxTreeFeatures>;

class KdTree final : public Searcher {
 public:
  template <class Real>
  KdTree(MatrixView<const Real> points, NeighborMetric metric, Run& run)
      : kernels_(metric == NeighborMetric::kManhattan ? kernels::active().neighbors->absolute
                                                      : kernels::active().neighbors->squared),
        cols_(points.cols()),
        order_(points, kTreeLeaf, run),
        tree_(points, order_, run),
        leaves_(order_.n_leaves() * kTreeLeaf * cols_) {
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
    Shortlist best;
    std::int64_t n_leaves = 0;
  };

  // The leaves that a query reads roughly double with each feature. A radius may take in any number of points.
  [[nodiscard]] std::int64_t grain_for(const Request& request) const {
    const std::int64_t listed = std::min(order_.rows().size(), request.k > 0 ? request.k : 4096);
    const std::int64_t cost = std::min(leaves_.size(), std::int64_t{128} << cols_) + (64 * listed);
    return std::clamp<std::int64_t>((1 << 22) / cost, 1, 256);
  }

  Buffer<std::int32_t> sort(const FeatureMatrix& queries, Run& run) const {
    Buffer<std::int32_t> homes(queries.rows());
    run.for_ranges(queries.rows(), 4096, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      RowReader reader(queries);
      for (std::int64_t query = begin; query < end; ++query) {
        Point point{};
        reader.for_each(query, [&](std::int64_t col, double value) { point[col] = value; });
        homes[query] = order_.home_of(point.data());
      }
    });
    return order_.sort_by_home(homes, run);
  }

  // Visits the children nearest first.
  void visit(int level, std::int64_t node, Walk& walk) const {
    alignas(64) std::array<double, kFanOut> keys;
    kernels_.tree_boxes(walk.point, tree_.boxes(level, node), cols_, keys.data());
    while (true) {
      const int slot = kernels::active().neighbors->find_least(keys.data(), walk.best.cutoff().key);
      if (slot < 0) return;
      const std::int64_t child = (node * kFanOut) + slot;
      const double key = std::exchange(keys[slot], std::numeric_limits<double>::infinity());
      if (key == walk.best.cutoff().key && tree_.first_row(level, child) > walk.best.cutoff().row) continue;
      level == 0 ? scan(child, walk) : visit(level - 1, child, walk);
    }
  }

  void scan(std::int64_t leaf, Walk& walk) const {
    alignas(64) std::array<double, kTreeLeaf> keys;
    const std::int32_t* rows = order_.rows_of(leaf).data();
    std::uint32_t near =
        kernels_.tree_leaf(walk.point, &leaves_[leaf * kTreeLeaf * cols_], cols_, walk.best.cutoff().key, keys.data());
    for (; near != 0; near &= near - 1) {
      const int slot = __builtin_ctz(near);
      walk.best.offer({keys[slot], rows[slot]});
    }
    ++walk.n_leaves;
  }

  const kernels::NormKernels& kernels_;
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
    return std::make_unique<KdTree>(*floats, points.metric, run);
  }
  return std::make_unique<KdTree>(std::get<MatrixView<const double>>(matrix.view()), points.metric, run);
}

}  // namespace parlearn::detail
