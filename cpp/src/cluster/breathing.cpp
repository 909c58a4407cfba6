#include "cluster/breathing.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cluster/lloyd.hpp"
#include "cluster/members.hpp"
#include "cluster/nearest.hpp"
#include "ranks/ranks.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

// No fit of these constants is recorded. Over-relaxation lowers the loss for any factor below 2, and the runs are short
// because a cycle only has to show whether it helps.
constexpr double kRelaxation = 1.7;
constexpr double kSplitOffset = 0.01;
constexpr std::int64_t kRowsForUtility = 96;
constexpr int kMaxIterations = 12;
constexpr int kMaxLongIterations = 30;
// Stopping thresholds, as fractions of the mean loss per cluster.
constexpr double kMinStepGain = 0.01;
constexpr double kMinLongStepGain = 0.003;
constexpr double kMinCycleGain = 0.005;
constexpr double kWorthwhileGain = 1e-4;  // of the whole loss, for each iteration of a cycle

std::vector<std::int32_t> sorted_by_key(std::vector<std::int32_t> slots, const std::vector<double>& keys) {
  std::stable_sort(slots.begin(), slots.end(), [&](auto left, auto right) { return keys[left] < keys[right]; });
  return slots;
}

// A random row of each of these clusters, which must have some.
std::vector<std::int32_t> draw_members(const Partition& partition, const std::vector<std::int32_t>& slots,
                                       Random& random) {
  Ranks& ranks = partition.run.ranks();
  const Members members = members_of(partition.points, partition.labels, partition.centers.slots(), partition.run);
  std::vector<std::int64_t> counts(slots.size());
  for (std::size_t at = 0; at < slots.size(); ++at) counts[at] = members.of(slots[at]).count;
  counts = ranks.allgatherv<std::int64_t>(counts);
  std::vector<std::int32_t> rows(slots.size(), kOnOtherRank);
  std::vector<std::int64_t> sizes(ranks.size());
  for (std::size_t at = 0; at < slots.size(); ++at) {
    for (int other = 0; other < ranks.size(); ++other) sizes[other] = counts[(other * slots.size()) + at];
    const RankRanges rank_ranges(sizes);
    const std::int64_t drawn = random.below(rank_ranges.total());
    if (rank_ranges.owner(drawn) == ranks.rank())
      rows[at] = members.of(slots[at]).ids[drawn - rank_ranges.begin(ranks.rank())];
  }
  return rows;
}

// Puts new centres beside those with the most error, each towards one of the cluster's rows. Returns how many.
std::int64_t breathe_in(Partition& partition, std::int64_t count, Random& random) {
  Centers& centers = partition.centers;
  std::vector<std::int32_t> order = sorted_by_key(centers.active_slots(), partition.errors);
  std::vector<std::int32_t> worst;
  for (; count > 0 && !order.empty() && partition.errors[order.back()] > 0; order.pop_back(), --count) {
    worst.push_back(order.back());
  }
  const Centers targets = values_at(partition.points, draw_members(partition, worst, random), partition.run);
  for (std::int64_t at = 0; at < targets.slots(); ++at) {
    const std::int64_t slot = std::find(centers.active.begin(), centers.active.end(), 0) - centers.active.begin();
    const double* old = centers.row(worst[at]);
    double* center = centers.row(slot);
    for (std::int64_t col = 0; col < centers.cols; ++col)
      center[col] = old[col] + (kSplitOffset * (targets.row(at)[col] - old[col]));
    project_center(partition.points.metric(), center, centers.cols);
    centers.active[slot] = 1;
  }
  return targets.slots();
}

// How much the loss would rise without each centre, judged by some of its rows.
std::vector<double> utilities(const Partition& partition, Random& random) {
  const std::int64_t slots = partition.centers.slots();
  const Members members = members_of(partition.points, partition.labels, slots, partition.run);
  std::vector<std::int64_t> sizes(slots);
  for (std::int64_t slot = 0; slot < slots; ++slot) sizes[slot] = members.of(slot).count;
  partition.run.ranks().sum(sizes.data(), slots);
  std::vector<std::int32_t> rows;
  std::vector<double> factors(slots);  // make up for a rank's rounding of its share of the rows
  for (std::int64_t slot = 0; slot < slots; ++slot) {
    const RowList own = members.of(slot);
    const std::int64_t phase = random.below(own.count);  // drawn in any case, to keep the ranks' streams in step
    if (own.count == 0) continue;
    const std::int64_t wanted = own.count * std::min(sizes[slot], kRowsForUtility);
    const std::int64_t count = (wanted + sizes[slot] - 1) / sizes[slot];
    factors[slot] = static_cast<double>(wanted) / static_cast<double>(count * sizes[slot]);
    for (std::int64_t at = 0; at < count; ++at) rows.push_back(own.ids[((at * own.count) + phase) / count]);
  }
  std::vector<double> margins(rows.size());
  if (!rows.empty()) partition.margins(list_of(rows), margins.data());
  std::vector<double> rises(2 * slots);
  double* weights = &rises[slots];
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const std::int32_t slot = partition.labels[rows[at]];
    const double weight = factors[slot] * partition.points.weight(rows[at]);
    rises[slot] += weight * margins[at];
    weights[slot] += weight;
  }
  partition.run.ranks().sum(rises.data(), 2 * slots);
  for (std::int64_t slot = 0; slot < slots; ++slot) {
    if (weights[slot] > 0) rises[slot] *= partition.weights[slot] / weights[slot];
  }
  rises.resize(slots);
  return rises;
}

std::int32_t nearest_active(const Centers& centers, std::int32_t slot, Run& run) {
  std::vector<double> distances(centers.slots(), std::numeric_limits<double>::infinity());
  run.for_ranges(centers.slots(), grain_for(centers.cols), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t other = begin; other < end; ++other) {
      if (centers.active[other] == 0) continue;
      distances[other] = squared_distance(centers.row(slot), centers.row(other), centers.cols);
    }
  });
  return std::min_element(distances.begin(), distances.end()) - distances.begin();
}

// Two centres in one cluster each look useless, so removing one freezes its nearest neighbour.
void breathe_out(Partition& partition, std::int64_t count, Random& random) {
  Centers& centers = partition.centers;
  std::vector<bool> is_frozen(centers.slots());
  for (const std::int32_t slot : sorted_by_key(centers.active_slots(), utilities(partition, random))) {
    if (is_frozen[slot]) continue;
    centers.active[slot] = 0;
    if (--count == 0) break;
    is_frozen[nearest_active(centers, slot, partition.run)] = true;
  }
  // Ranks on other instruction sets might break a tie between neighbours another way.
  partition.run.ranks().broadcast(centers.active.data(), centers.slots());
}

}  // namespace

std::int64_t breath_depth(std::int64_t n_clusters) {
  if (n_clusters == 1) return 0;
  return std::clamp<std::int64_t>(n_clusters / 10, std::min<std::int64_t>(4, (n_clusters + 1) / 2), 256);
}

int run_over_relaxed_lloyd(Partition& partition, int max_iter, double min_gain) {
  if (!partition.supports_over_relaxation() || max_iter < 3) return run_lloyd(partition, {max_iter, 0, min_gain});
  // Plain steps come first, while moves are large, and last, to leave the centres at their means.
  const double before = partition.loss();
  run_lloyd(partition, {1});
  if (before - partition.loss() <= min_gain * before) return 1;
  const int n_iter = run_lloyd(partition, {max_iter - 2, 0, min_gain}, kRelaxation);
  return 1 + n_iter + run_lloyd(partition, {1});
}

void breathing_kmeans(Partition& partition, const BreathingLimits& limits, std::uint64_t seed,
                      const std::function<void(double)>& after_each) {
  Random random(seed, Stream::kRefinement);
  const auto n_clusters = static_cast<std::int64_t>(partition.centers.active_slots().size());
  const double share = 1 / static_cast<double>(n_clusters);
  const int max_iter = std::min(limits.max_iter, limits.runs_longer ? kMaxLongIterations : kMaxIterations);
  const double min_gain = std::max(limits.min_gain, share * (limits.runs_longer ? kMinLongStepGain : kMinStepGain));
  Centers best = partition.centers;
  double least = partition.loss();
  bool is_best = true;
  std::int64_t depth = partition.centers.slots() - n_clusters;
  for (int spent = 0, wasted = 0; depth > 0 && spent < limits.budget && wasted < limits.patience;) {
    const std::int64_t added = breathe_in(partition, depth, random);
    if (added == 0) break;
    partition.assign();
    int n_iter = run_over_relaxed_lloyd(partition, max_iter, min_gain);
    breathe_out(partition, added, random);
    partition.assign();
    n_iter += run_over_relaxed_lloyd(partition, max_iter, min_gain);
    spent += n_iter;
    if (partition.loss() > least * (1 - (kWorthwhileGain * n_iter))) wasted += n_iter;
    if (partition.loss() > least * (1 - (kMinCycleGain * share))) depth = depth * 2 / 3;
    // The same clusters in another order differ by rounding, which must not decide how they are numbered.
    is_best = partition.loss() < least * (1 - 1e-9);
    if (is_best) {
      least = partition.loss();
      best = partition.centers;
    }
    if (after_each) after_each(least);
  }
  if (is_best) return;
  partition.centers = std::move(best);
  partition.assign();
}

}  // namespace parlearn::detail
