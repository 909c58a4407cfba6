#include "neighbors/block_traversal.hpp"

#include <array>
#include <cstring>
#include <numeric>

#include "kernels/dispatch.hpp"
#include "neighbors/partition.hpp"

namespace parlearn::detail {
namespace {

using kernels::kFanOut;

constexpr std::int64_t kScanRows = 8 * kernels::kTileRows;
constexpr std::size_t kMaxCandidates = 1024;
constexpr float kFinished = -std::numeric_limits<float>::infinity();

// Packs a lower bound and a row into one sortable integer. Non-negative floats are ordered as their bits are.
std::uint64_t pack_candidate(float bound, std::uint32_t row) {
  const float positive = bound > 0 ? bound : 0;
  std::uint32_t bits = 0;
  std::memcpy(&bits, &positive, sizeof(bits));
  return ~((std::uint64_t{bits} << 32U) | row);
}

std::int32_t row_of(std::uint64_t candidate) { return static_cast<std::int32_t>(~candidate); }

}  // namespace

BlockTraversal::BlockTraversal(const Blocks& blocks, const QueryPoints& batch, Run& run, int thread)
    : blocks_(blocks),
      batch_(batch),
      kernels_(norm_kernels(blocks.points.metric)),
      poll_(run, thread),
      exact_(blocks.points, blocks.lengths, batch.request.queries),
      levels_(blocks.tree.top() + 1),
      shifted_(std::min(kScanRows, batch.ids.size() + kernels::kTileRows), blocks.width()),
      hits_(shifted_.rows() * Blocks::kLeafSize) {}

bool BlockTraversal::traverse(Span<const std::int32_t> group, std::int64_t part, std::int64_t n_parts) {
  group_ = group;
  part_ = part;
  n_parts_ = n_parts;
  queries_.resize(group.size());
  limits_.resize(group.size());
  Slots slots(group.size());
  std::iota(slots.begin(), slots.end(), 0);
  for (const std::int32_t slot : slots) start(slot);
  // Searching a query's own leaf first gives a tight initial limit.
  for (std::int64_t first = 0, last = 0; first < group.size(); first = last) {
    const std::int32_t own_leaf = batch_.query_leaves[group[first]];
    while (last < group.size() && batch_.query_leaves[group[last]] == own_leaf) ++last;
    scan(own_leaf, {&slots[first], last - first});
  }
  visit(blocks_.tree.top(), 0, slots);
  for (const std::int32_t slot : slots) verify_candidates(slot, true);
  return !stopped_;
}

void BlockTraversal::start(std::int32_t slot) {
  Query& query = queries_[slot];
  query.best.start(batch_.request, batch_.ids[group_[slot]]);
  query.candidates.clear();
  query.next_verification = batch_.request.k > 0 ? batch_.request.k : kMaxCandidates;
  query.misses = 0;
  limits_[slot] = blocks_.sketcher.limit(query.best.cutoff().key, batch_.sketches.norms[group_[slot]]);
  if (blocks_.points.metric != NeighborMetric::kCosine) return;
  exact_.set_query(batch_.ids[group_[slot]]);
  if (!exact_.has_no_direction()) return;
  for (std::int32_t row = 0; row < blocks_.points.rows && Match{1, row} < query.best.cutoff(); ++row) {
    query.best.offer({1, row});
  }
  limits_[slot] = kFinished;
}

// Among many copies of a query, only lower rows can still matter.
bool BlockTraversal::is_final_before(std::int32_t slot, std::int32_t row) const {
  const Match& cutoff = queries_[slot].best.cutoff();
  return cutoff.key == 0 && cutoff.row < row;
}

void BlockTraversal::visit(int level, std::int64_t node, const Slots& slots) {
  auto& [keys, near] = levels_[level];
  keys.resize(slots.size() * kFanOut);
  std::array<float, kFanOut> totals{};
  for (std::size_t at = 0; at < slots.size(); ++at) {
    float* own = &keys[at * kFanOut];
    kernels_.block_boxes(batch_.sketches.rows.row(group_[slots[at]]), blocks_.tree.boxes(level, node), blocks_.width(),
                         own);
    for (int child = 0; child < kFanOut; ++child) totals[child] += own[child];
  }
  std::array<int, kFanOut> order{};
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](int a, int b) { return std::pair(totals[a], a) < std::pair(totals[b], b); });
  for (const int place : order) {
    const std::int64_t child = (node * kFanOut) + place;
    if (level == 0 && child % n_parts_ != part_) continue;
    const std::int32_t first_row = blocks_.tree.first_row(level, child);
    near.resize(slots.size());
    std::size_t count = 0;
    for (std::size_t at = 0; at < slots.size(); ++at) {
      const std::int32_t slot = slots[at];
      const bool is_own_leaf = level == 0 && batch_.query_leaves[group_[slot]] == child;
      if (is_own_leaf || is_final_before(slot, first_row)) continue;
      near[count] = slot;
      count += keys[(at * kFanOut) + place] <= limits_[slot] ? 1 : 0;
    }
    near.resize(count);
    if (count == 0 || stopped_) continue;
    level == 0 ? scan(child, near) : visit(level - 1, child, near);
  }
}

void BlockTraversal::scan(std::int64_t leaf, Span<const std::int32_t> slots) {
  const Span<const std::int32_t> members = blocks_.order.rows_of(leaf);
  const std::int64_t width = blocks_.width();
  const kernels::DenseRows sketches{batch_.sketches.rows.row(0), nullptr, shifted_.stride(), width, false};
  std::array<std::int32_t, kScanRows> places{};
  std::array<float, kScanRows> starts{};
  std::array<float, kScanRows> thresholds{};
  for (std::int64_t first = 0; first < slots.size() && !stopped_; first += kScanRows) {
    const std::int64_t count = std::min(kScanRows, slots.size() - first);
    const std::int32_t* some = slots.data() + first;
    for (std::int64_t at = 0; at < count; ++at) {
      places[at] = group_[some[at]];
      thresholds[at] = -0.5F * limits_[some[at]];
    }
    std::fill(thresholds.begin() + count, thresholds.end(), -kFinished);
    kernels::active().distance->shift_rows(sketches, {places.data(), 0, count}, blocks_.shift_of(leaf), shifted_.row(0),
                                           shifted_.stride(), starts.data());
    for (std::int64_t at = 0; at < count; ++at) starts[at] = -blocks_.errors.half_norm(starts[at]);
    const std::int64_t offset = leaf * Blocks::kLeafSize;
    const std::int64_t n_hits =
        kernels_.scan_leaf({shifted_.row(0), count, shifted_.stride(), width, starts.data(), thresholds.data(),
                            &blocks_.panels[offset * width], &blocks_.half_norms[offset], members.size()},
                           hits_.data());
    for (const kernels::Hit& hit : Span<const kernels::Hit>(hits_.data(), n_hits)) {
      queries_[some[hit.query]].candidates.push_back(pack_candidate(hit.bound, members[hit.point]));
    }
    for (std::int64_t at = 0; at < count && n_hits > 0; ++at) {
      if (queries_[some[at]].candidates.size() >= queries_[some[at]].next_verification)
        verify_candidates(some[at], false);
    }
    stopped_ = stopped_ || poll_.after(count * width * 4);
  }
}

// Computes exact keys for the candidates with the lowest bounds, while over a quarter of them enter the result. The
// rest stay queued, since a tighter limit may prune them without an exact key.
void BlockTraversal::verify_candidates(std::int32_t slot, bool is_last) {
  Query& query = queries_[slot];
  std::vector<std::uint64_t>& candidates = query.candidates;
  const std::int64_t k = batch_.request.k;
  const std::int64_t round = k + 1;
  for (bool is_productive = k > 0; !candidates.empty() && !stopped_;) {
    const auto size = static_cast<std::int64_t>(candidates.size());
    if (!is_productive && !is_last && k > 0 && candidates.size() < kMaxCandidates + k) break;
    const std::int64_t count = is_productive ? std::min(size, round) : size;
    if (count < size) select_nth(candidates.data(), candidates.data() + size - count, candidates.data() + size);
    is_productive = 4 * verify_last(slot, count) > count;
  }
  query.next_verification =
      candidates.size() + (k > 0 ? std::max<std::size_t>(k + 8, candidates.size() / 2) : kMaxCandidates);
}

// Offers the last `count` candidates, drops those that the new limit rules out, and returns how many entered.
std::int64_t BlockTraversal::verify_last(std::int32_t slot, std::int64_t count) {
  Query& query = queries_[slot];
  std::vector<std::uint64_t>& candidates = query.candidates;
  exact_.set_query(batch_.ids[group_[slot]]);
  std::int64_t entered = 0;
  const std::size_t first = candidates.size() - count;
  for (std::size_t at = first; at < candidates.size(); ++at) {
    const std::int32_t row = row_of(candidates[at]);
    if (is_final_before(slot, row)) continue;
    const std::int32_t next = row_of(candidates[std::min(at + 1, candidates.size() - 1)]);
    query.best.offer({exact_.key_to(row, next), row}) ? ++entered : ++query.misses;
  }
  stopped_ = stopped_ || poll_.after(count * blocks_.points.cols);
  if (was_abandoned(slot)) {
    limits_[slot] = kFinished;
    candidates.clear();
    return 0;
  }
  if (entered > 0) query.best.trim();
  limits_[slot] = blocks_.sketcher.limit(query.best.cutoff().key, batch_.sketches.norms[group_[slot]]);
  const std::uint64_t least = pack_candidate(limits_[slot], ~0U);
  std::size_t kept = 0;
  for (std::size_t at = 0; at < first; ++at) {
    const std::uint64_t held = candidates[at];
    candidates[kept] = held;
    kept += held >= least ? 1 : 0;
  }
  candidates.resize(kept);
  return entered;
}

}  // namespace parlearn::detail
