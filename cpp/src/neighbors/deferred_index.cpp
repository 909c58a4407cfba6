// Answers by scanning until the queries so far would have paid for an index. Both give the same results.
// Costs are in cycles for each point, fitted on AVX2 with 4 to 500 columns. They affect only speed.
#include <atomic>

#include "neighbors/basis.hpp"
#include "neighbors/searcher.hpp"
#include "support/lazy.hpp"

namespace parlearn::detail {
namespace {

class DeferredIndex final : public Searcher {
 public:
  DeferredIndex(const StoredPoints& points, bool uses_tree)
      : points_(points), uses_tree_(uses_tree), scan_(uses_tree ? make_leaf_scan(points) : make_linear_scan(points)) {}

  void search(const Request& request, Run& run) const override {
    if (spent_ <= budget()) spent_ += scan_cost(request);
    if (spent_ <= budget()) return scan_->search(request, run);
    const auto build = [&] {
      return uses_tree_ ? make_kd_tree(points_, run) : make_block_search(points_, choose_projection(points_, run), run);
    };
    index_.get(build)->search(request, run);
  }

 private:
  // What the index costs to build. Blocks may prune nothing, so they wait for twice that, and then add at most a half.
  [[nodiscard]] std::int64_t budget() const { return (uses_tree_ ? 1 : 2) * (400 + (12 * points_.cols)); }

  [[nodiscard]] std::int64_t scan_cost(const Request& request) const {
    const std::int64_t cols = points_.cols;
    const std::int64_t n_queries = request.queries.rows();
    if (uses_tree_) return 10 + (2 * cols) + (n_queries * (2 + (cols / 4)));
    return scans_by_product(points_, n_queries) ? 30 + (2 * cols) + (n_queries * (8 + (cols / 13)))
                                                : n_queries * (25 + (cols / 2));
  }

  const StoredPoints& points_;
  bool uses_tree_;
  std::unique_ptr<const Searcher> scan_;
  Lazy<std::unique_ptr<const Searcher>> index_;
  mutable std::atomic<std::int64_t> spent_{0};
};

}  // namespace

std::unique_ptr<const Searcher> make_deferred_index(const StoredPoints& points, bool uses_tree) {
  // Blocks never pay for very wide points: boxes cannot separate them, and the tile's error grows with the columns.
  if (points.cols > std::clamp<std::int64_t>(points.rows, 1024, 16384)) return make_linear_scan(points);
  return std::make_unique<DeferredIndex>(points, uses_tree);
}

}  // namespace parlearn::detail
