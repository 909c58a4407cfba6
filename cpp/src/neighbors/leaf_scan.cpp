// Brute-force search of narrow points for a few queries. Each run of points is laid out as a leaf of the kd-tree, so
// the keys have the same bits as the tree's. Threads divide the points.
#include <array>

#include "core/feature_rows.hpp"
#include "core/partial_sums.hpp"
#include "neighbors/searcher.hpp"

namespace parlearn::detail {
namespace {

class UnsortedLeaves final : public Searcher {
 public:
  explicit UnsortedLeaves(const StoredPoints& points) : points_(points) {}

  void search(const Request& request, Run& run) const override {
    const std::int64_t n_queries = request.queries.rows();
    std::vector<double> queries(n_queries * points_.cols);
    RowReader reader(request.queries);
    for (std::int64_t query = 0; query < n_queries; ++query) {
      reader.for_each(query, [&](std::int64_t col, double value) { queries[(query * points_.cols) + col] = value; });
    }
    const std::int64_t n_parts =
        std::min<std::int64_t>(run.threads(), 1 + (points_.rows * points_.cols * (n_queries + 8) >> 19));
    std::vector<std::vector<BestMatches>> parts(n_parts);
    run.for_each(n_parts, [&](std::int64_t part, int thread) {
      parts[part].resize(n_queries);
      for (std::int64_t query = 0; query < n_queries; ++query) parts[part][query].start(request, query);
      const std::int64_t begin = points_.rows * part / n_parts;
      const std::int64_t end = points_.rows * (part + 1) / n_parts;
      StopPoll poll(run, thread);
      points_.floats.empty() ? scan(points_.doubles.data(), begin, end, queries, parts[part], poll)
                             : scan(points_.floats.data(), begin, end, queries, parts[part], poll);
    });
    const std::int64_t listed = request.k > 0 ? request.k : points_.rows;
    run.for_ranges(n_queries, grain_for(16 * listed), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t query = begin; query < end; ++query) {
        BestMatches best = std::move(parts[0][query]);
        for (std::int64_t part = 1; part < n_parts; ++part) {
          for (const Match& match : parts[part][query].sorted()) best.offer(match);
        }
        request.deliver(query, best.sorted());
      }
    });
  }

 private:
  template <class Real>
  void scan(const Real* values, std::int64_t begin, std::int64_t end, const std::vector<double>& queries,
            std::vector<BestMatches>& best, StopPoll& poll) const {
    using kernels::kTreeLeaf;
    const std::int64_t cols = points_.cols;
    const auto tree_leaf = norm_kernels(points_.metric).tree_leaf;
    Buffer<double> leaf(cols * kTreeLeaf);
    alignas(64) std::array<double, kTreeLeaf> keys;
    for (; begin < end && !poll.after(static_cast<std::int64_t>(queries.size()) * kTreeLeaf); begin += kTreeLeaf) {
      const std::int64_t count = std::min(kTreeLeaf, end - begin);
      const auto present = static_cast<std::uint32_t>((std::uint64_t{1} << count) - 1);
      for (std::int64_t col = 0; col < cols; ++col) {
        for (std::int64_t slot = 0; slot < count; ++slot) {
          leaf[(col * kTreeLeaf) + slot] = values[((begin + slot) * cols) + col];
        }
      }
      const double* query = queries.data();
      for (BestMatches& own : best) {
        std::uint32_t near = present & tree_leaf(query, leaf.data(), cols, own.cutoff().key, keys.data());
        for (; near != 0; near &= near - 1) {
          const int slot = __builtin_ctz(near);
          own.offer({keys[slot], static_cast<std::int32_t>(begin + slot)});
        }
        query += cols;
      }
    }
  }

  const StoredPoints& points_;
};

}  // namespace

std::unique_ptr<const Searcher> make_leaf_scan(const StoredPoints& points) {
  return std::make_unique<UnsortedLeaves>(points);
}

}  // namespace parlearn::detail
