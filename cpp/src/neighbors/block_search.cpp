// Brute-force search of dense points by blocks, pruned by bounding boxes. Threads divide the queries, and also the
// leaves when queries are few. The size constants affect only speed, and no fit of them is recorded.
#include <atomic>
#include <numeric>
#include <utility>

#include "neighbors/block_traversal.hpp"
#include "support/backoff.hpp"
#include "support/lazy.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kBatchValues = 1 << 25;
constexpr std::int64_t kGroupValues = 1 << 17;
constexpr std::int64_t kMaxGroupSize = 384;
// Multiplications that are worth waking a thread for.
constexpr double kThreadWork = 1 << 22;
// Fewer queries than this are not worth packing all the features for.
constexpr std::size_t kMinQueriesToRepack = 32;
constexpr std::int64_t kUnlimitedMisses = std::numeric_limits<std::int64_t>::max();

using Ids = std::vector<std::int32_t>;

struct Plan {
  std::int64_t n_groups;
  std::int64_t n_parts;
};

Plan plan_for(const Blocks& blocks, std::int64_t n_queries, std::int64_t threads) {
  const std::int64_t group = std::clamp<std::int64_t>(kGroupValues / blocks.width(), 96, kMaxGroupSize);
  const std::int64_t n_groups = (n_queries + group - 1) / group;
  const double work = static_cast<double>(n_queries + kernels::kTileRows) * static_cast<double>(blocks.panels.size());
  const auto useful = static_cast<std::int64_t>(std::clamp<double>(work / kThreadWork, 1, threads));
  if (n_queries >= 48 * useful) return {(n_groups + useful - 1) / useful * useful, 1};
  return {n_groups, std::max<std::int64_t>(1, useful / n_groups)};
}

// As Run::for_each, for long tasks: the calling thread, which alone can detect an interrupt, polls until all are done.
template <class Task>
void for_each_traversal(const Blocks& blocks, const QueryPoints& batch, std::int64_t count, Run& run,
                        const Task& task) {
  std::atomic<std::int64_t> next{0};
  std::atomic<std::int64_t> done{0};
  run.team(count, [&](int thread, int /*team_size*/) {
    BlockTraversal traversal(blocks, batch, run, thread);
    for (std::int64_t index = next++; index < count && !run.stopping(thread); index = next++, ++done)
      task(index, traversal);
    for (Backoff backoff; thread == 0 && done < count && !run.stopping(thread);) backoff.wait();
  });
}

// Every part has searched the query's own leaf, so their matches overlap.
void deliver_merged(const Request& request, std::int32_t query, Span<const std::vector<Match>> parts) {
  std::vector<Match> all;
  for (const std::vector<Match>& part : parts) all.insert(all.end(), part.begin(), part.end());
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end(), [](const Match& a, const Match& b) { return a.row == b.row; }),
            all.end());
  if (request.k > 0) all.resize(request.k);
  request.deliver(query, all);
}

// Adds the queries that exceeded max_misses to `abandoned`.
void search_batch(const Blocks& blocks, QueryPoints batch, Ids& abandoned, Run& run) {
  const std::int64_t size = batch.ids.size();
  run.for_ranges(size, 4096, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = begin; at < end; ++at)
      batch.query_leaves[at] = blocks.order.leaf_containing(batch.sketches.rows.row(at));
  });
  const Buffer<std::int32_t> sorted = blocks.order.sort_by_leaf(batch.query_leaves, run);
  const Plan plan = plan_for(blocks, size, run.threads());
  const std::int64_t n_parts = plan.n_parts;
  std::vector<std::vector<Match>> partial(n_parts > 1 ? size * n_parts : 0);
  std::vector<std::atomic<bool>> failed(size);
  for_each_traversal(blocks, batch, plan.n_groups * n_parts, run, [&](std::int64_t task, BlockTraversal& traversal) {
    const std::int64_t first = task / n_parts * size / plan.n_groups;
    const Span<const std::int32_t> group(&sorted[first], (((task / n_parts) + 1) * size / plan.n_groups) - first);
    if (!traversal.traverse(group, task % n_parts, n_parts)) return;
    for (std::int64_t slot = 0; slot < group.size(); ++slot) {
      const Span<const Match> matches = traversal.matches(slot);
      if (traversal.was_abandoned(slot)) {
        failed[group[slot]] = true;
      } else if (n_parts == 1) {
        batch.request.deliver(batch.ids[group[slot]], matches);
      } else {
        partial[(group[slot] * n_parts) + (task % n_parts)].assign(matches.begin(), matches.end());
      }
    }
  });
  for (std::int64_t at = 0; at < size; ++at) {
    if (failed[at]) {
      abandoned.push_back(batch.ids[at]);
    } else if (n_parts > 1) {
      deliver_merged(batch.request, batch.ids[at], {&partial[at * n_parts], n_parts});
    }
  }
}

Ids search_blocks(const Blocks& blocks, const Request& request, const Ids& ids, std::int64_t max_misses, Run& run) {
  Ids abandoned;
  const auto size = static_cast<std::int64_t>(ids.size());
  const std::int64_t most = std::max(kBatchValues / padded(blocks.width()), kMaxGroupSize * run.threads());
  for (std::int64_t first = 0; first < size; first += most) {
    const Span<const std::int32_t> some(&ids[first], std::min(most, size - first));
    search_batch(blocks,
                 {request, some, blocks.sketcher.sketch(request.queries, some, run), Buffer<std::int32_t>(some.size()),
                  max_misses},
                 abandoned, run);
  }
  return abandoned;
}

class BlockSearch final : public Searcher {
 public:
  BlockSearch(const StoredPoints& points, Matrix basis, Run& run) : blocks_(points, std::move(basis), run) {}

  void search(const Request& request, Run& run) const override {
    Ids ids(request.queries.rows());
    std::iota(ids.begin(), ids.end(), 0);
    if (!blocks_.sketcher.projects() || ids.size() < kMinQueriesToRepack) {
      search_blocks(blocks_, request, ids, kUnlimitedMisses, run);
      return;
    }
    // A projection prunes little for queries unlike the points. Such a query is restarted on all features once its
    // misses have cost about as much as that search would.
    ids = search_blocks(blocks_, request, ids, blocks_.points.rows / 32, run);
    const auto repack = [&] { return Blocks(blocks_.points, {}, run); };
    search_blocks(ids.size() < kMinQueriesToRepack ? blocks_ : unprojected_.get(repack), request, ids, kUnlimitedMisses,
                  run);
  }

 private:
  Blocks blocks_;
  Lazy<Blocks> unprojected_;
};

}  // namespace

std::unique_ptr<const Searcher> make_block_search(const StoredPoints& points, Matrix basis, Run& run) {
  return std::make_unique<BlockSearch>(points, std::move(basis), run);
}

}  // namespace parlearn::detail
