// Shares the queries out between threads, and the leaves too when queries are few.
#include <atomic>
#include <numeric>
#include <utility>

#include "neighbors/block_walk.hpp"
#include "support/backoff.hpp"
#include "support/lazy.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kBatchValues = 1 << 25;
constexpr std::int64_t kGroupValues = 1 << 17;
constexpr std::int64_t kLargestGroup = 384;
// Multiplications that are worth waking a thread for.
constexpr double kThreadWork = 1 << 22;
// Fewer queries than this are not worth packing all the features for.
constexpr std::size_t kWorthRepacking = 32;
constexpr std::int64_t kEndlessPatience = std::numeric_limits<std::int64_t>::max();

using Ids = std::vector<std::int32_t>;

struct Plan {
  std::int64_t n_groups;
  std::int64_t n_parts;
};

Plan plan_for(const Blocks& blocks, std::int64_t n_queries, std::int64_t threads) {
  const std::int64_t group = std::clamp<std::int64_t>(kGroupValues / blocks.width(), 96, kLargestGroup);
  const std::int64_t n_groups = (n_queries + group - 1) / group;
  const double work = static_cast<double>(n_queries + kernels::kTileRows) * static_cast<double>(blocks.panels.size());
  const auto useful = static_cast<std::int64_t>(std::clamp<double>(work / kThreadWork, 1, threads));
  if (n_queries >= 48 * useful) return {(n_groups + useful - 1) / useful * useful, 1};
  return {n_groups, std::max<std::int64_t>(1, useful / n_groups)};
}

// As Run::for_each, for long tasks: the calling thread, which alone hears an interrupt, listens until all are done.
template <class Task>
void for_each_walk(const Blocks& blocks, const QueryPoints& batch, std::int64_t count, Run& run, const Task& task) {
  std::atomic<std::int64_t> next{0};
  std::atomic<std::int64_t> done{0};
  run.team(count, [&](int thread, int /*team_size*/) {
    BlockWalk walk(blocks, batch, run, thread);
    for (std::int64_t index = next++; index < count && !run.stopping(thread); index = next++, ++done) task(index, walk);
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

// Adds the queries that ran out of patience to `given_up`.
void search_batch(const Blocks& blocks, QueryPoints batch, Ids& given_up, Run& run) {
  const std::int64_t size = batch.ids.size();
  run.for_ranges(size, 4096, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = begin; at < end; ++at) batch.homes[at] = blocks.order.home_of(batch.sketches.rows.row(at));
  });
  const Buffer<std::int32_t> sorted = blocks.order.sort_by_home(batch.homes, run);
  const Plan plan = plan_for(blocks, size, run.threads());
  const std::int64_t n_parts = plan.n_parts;
  std::vector<std::vector<Match>> partial(n_parts > 1 ? size * n_parts : 0);
  std::vector<std::atomic<bool>> failed(size);
  for_each_walk(blocks, batch, plan.n_groups * n_parts, run, [&](std::int64_t task, BlockWalk& walk) {
    const std::int64_t first = task / n_parts * size / plan.n_groups;
    const Span<const std::int32_t> group(&sorted[first], (((task / n_parts) + 1) * size / plan.n_groups) - first);
    if (!walk.walk(group, task % n_parts, n_parts)) return;
    for (std::int64_t slot = 0; slot < group.size(); ++slot) {
      const Span<const Match> matches = walk.matches(slot);
      if (walk.gave_up(slot)) {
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
      given_up.push_back(batch.ids[at]);
    } else if (n_parts > 1) {
      deliver_merged(batch.request, batch.ids[at], {&partial[at * n_parts], n_parts});
    }
  }
}

Ids search_blocks(const Blocks& blocks, const Request& request, const Ids& ids, std::int64_t patience, Run& run) {
  Ids given_up;
  const auto size = static_cast<std::int64_t>(ids.size());
  const std::int64_t most = std::max(kBatchValues / padded(blocks.width()), kLargestGroup * run.threads());
  for (std::int64_t first = 0; first < size; first += most) {
    const Span<const std::int32_t> some(&ids[first], std::min(most, size - first));
    search_batch(blocks,
                 {request, some, blocks.sketcher.sketch(request.queries, some, run), Buffer<std::int32_t>(some.size()),
                  patience},
                 given_up, run);
  }
  return given_up;
}

class BlockSearch final : public Searcher {
 public:
  BlockSearch(const StoredPoints& points, Matrix basis, Run& run) : blocks_(points, std::move(basis), run) {}

  void search(const Request& request, Run& run) const override {
    Ids ids(request.queries.rows());
    std::iota(ids.begin(), ids.end(), 0);
    if (!blocks_.sketcher.projects() || ids.size() < kWorthRepacking) {
      search_blocks(blocks_, request, ids, kEndlessPatience, run);
      return;
    }
    // A projection rules out little for queries unlike the points. They move to all the features once they have
    // wasted about the time that those take.
    ids = search_blocks(blocks_, request, ids, blocks_.points.rows / 32, run);
    const auto repack = [&] { return Blocks(blocks_.points, {}, run); };
    search_blocks(ids.size() < kWorthRepacking ? blocks_ : whole_.get(repack), request, ids, kEndlessPatience, run);
  }

 private:
  Blocks blocks_;
  Lazy<Blocks> whole_;
};

}  // namespace

std::unique_ptr<const Searcher> make_block_search(const StoredPoints& points, Matrix basis, Run& run) {
  return std::make_unique<BlockSearch>(points, std::move(basis), run);
}

}  // namespace parlearn::detail
