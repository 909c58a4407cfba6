#include "recommenders/base/select_best.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "core/memory.hpp"
#include "recommenders/base/sketch.hpp"

namespace parlearn::detail {
namespace {

using kernels::kPanelWidth;
using kernels::Selected;

constexpr std::int64_t kBlockBytes = 1 << 22;                 // a thread's masks and lists, unless one query needs more
constexpr std::int64_t kProductsPerInterruptCheck = 1 << 24;  // multiplications
constexpr std::int64_t kHeapInsertCost = 64;                  // in multiplications
constexpr std::int64_t kPopsPerInterruptCheck = 1 << 14;

bool is_better(const Selected& left, const Selected& right) {
  return left.score != right.score ? left.score > right.score : left.precedence > right.precedence;
}

// Decodes the id from `precedence`, the kernel's tie-break key, which is negative for a tie loser.
std::int32_t id_of(const Selected& entry) {
  return entry.precedence < 0 ? -1 - entry.precedence : kernels::kTopPrecedence - entry.precedence;
}

// A word for each panel, whose set bits are the columns that every query skips: padding, and excluded ids.
std::vector<std::uint64_t> shared_masks(const PackedCandidates& candidates, Span<const std::int32_t> excluded) {
  std::vector<std::uint64_t> masks(candidates.n_panels());
  const std::int64_t last_width = candidates.size() % kPanelWidth;
  if (last_width > 0) masks.back() = ~std::uint64_t{0} << last_width;
  candidates.mask(excluded, masks.data());
  return masks;
}

// One thread's queries, which go through the panels together.
class QueryBlock {
 public:
  QueryBlock(const PackedCandidates& candidates, std::int64_t capacity, std::int64_t n, Run& run, int thread)
      : candidates_(candidates),
        n_(n),
        run_(run),
        thread_(thread),
        codes_(capacity * n_pairs()),
        masks_(capacity * candidates.n_panels()),
        heaps_(capacity * n),
        ids_(n),
        scores_(n) {}

  void clear() { queries_.clear(); }

  void add(const Query& query, const std::vector<std::uint64_t>& initial_masks) {
    const auto slot = static_cast<std::int64_t>(queries_.size());
    std::uint64_t* masks = masks_.data() + (slot * candidates_.n_panels());
    std::copy(initial_masks.begin(), initial_masks.end(), masks);
    candidates_.mask(query.masked, masks);
    Selected* heap = heaps_.data() + (slot * n_);
    std::fill_n(heap, n_, Selected{query.floor, kernels::kEmptySlot.precedence});
    kernels::SelectQuery& added = queries_.emplace_back();
    added.vector = query.vector;
    added.norm = candidates_.norm_bound(query.vector);
    added.masks = masks;
    added.tie_losers = query.tie_losers.data();
    added.n_tie_losers = query.tie_losers.size();
    added.best = heap;
    sketch_query(added, candidates_.rank(), codes_.data() + (slot * n_pairs()));
  }

  // This and deliver() give up once the run is stopping.
  void scan(const kernels::SelectKernels& select) {
    const auto size = static_cast<std::int64_t>(queries_.size());
    const std::int64_t step =
        1 + (kProductsPerInterruptCheck / (size * kPanelWidth * (candidates_.rank() + kHeapInsertCost)));
    const std::int64_t end = candidates_.n_panels();
    for (std::int64_t panel = 0; panel < end && !run_.stopping(thread_); panel += step) {
      select.scan(candidates_.panels(), panel, std::min(end, panel + step), queries_.data(), size, n_);
    }
  }

  void deliver(std::int64_t slot, std::int64_t index, const Selection& selection) {
    Selected* heap = queries_[slot].best;
    std::int64_t length = 0;
    for (std::int64_t size = n_; size > 0; --size) {
      if (size % kPopsPerInterruptCheck == 0 && run_.stopping(thread_)) return;
      if (heap[0].precedence != kernels::kEmptySlot.precedence) {
        length = std::max(length, size);
        ids_[size - 1] = id_of(heap[0]);
        scores_[size - 1] = heap[0].score;
      }
      std::pop_heap(heap, heap + size,
                    [](const Selected& left, const Selected& right) { return is_better(left, right); });
    }
    selection.deliver(index, {ids_.data(), length}, {scores_.data(), length});
  }

 private:
  [[nodiscard]] std::int64_t n_pairs() const { return (candidates_.rank() + 1) / 2; }

  const PackedCandidates& candidates_;
  std::int64_t n_;
  Run& run_;
  int thread_;
  std::vector<kernels::SelectQuery> queries_;
  Buffer<std::uint32_t> codes_;
  Buffer<std::uint64_t> masks_;
  Buffer<Selected> heaps_;
  Buffer<std::int32_t> ids_;
  Buffer<float> scores_;
};

}  // namespace

void select_best(const PackedCandidates& candidates, const Selection& selection, Run& run,
                 const kernels::Table& table) {
  if (selection.n_queries == 0) return;
  const std::int64_t n = std::max<std::int64_t>(1, std::min(selection.n, candidates.size()));
  const std::int64_t query_bytes = (8 * (candidates.n_panels() + n)) + (2 * candidates.rank());
  const std::int64_t even_share = (selection.n_queries + run.threads() - 1) / run.threads();
  const std::int64_t block_size = std::min({kernels::kMaxSelectQueries, even_share, 1 + (kBlockBytes / query_bytes)});
  const std::int64_t n_blocks = (selection.n_queries + block_size - 1) / block_size;
  const std::int64_t n_threads = std::min<std::int64_t>(run.threads(), n_blocks);
  require_memory(static_cast<double>(n_threads * (block_size + 1) * query_bytes), "selecting the lists");

  const std::vector<std::uint64_t> initial_masks = shared_masks(candidates, selection.excluded);
  std::atomic<std::int64_t> next{0};
  run.team(n_threads, [&](int thread, int /*team_size*/) {
    QueryBlock block(candidates, block_size, n, run, thread);
    for (std::int64_t begin = next++ * block_size; begin < selection.n_queries; begin = next++ * block_size) {
      const std::int64_t end = std::min(selection.n_queries, begin + block_size);
      block.clear();
      for (std::int64_t index = begin; index < end; ++index) block.add(selection.query(index), initial_masks);
      block.scan(table.select);
      if (run.stopping(thread)) return;
      for (std::int64_t index = begin; index < end; ++index) block.deliver(index - begin, index, selection);
    }
  });
}

}  // namespace parlearn::detail
