#include "cluster/lloyd.hpp"

#include <limits>

#include "cluster/members.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

struct EmptyClusters {
  std::vector<std::int32_t> slots;
  std::vector<std::int32_t> rows;  // as many: those that fit worst, on any rank
};

EmptyClusters find_empty_clusters(const Partition& partition) {
  EmptyClusters found;
  for (const std::int32_t slot : partition.centers.active_slots()) {
    if (partition.weights[slot] == 0) found.slots.push_back(slot);
  }
  if (found.slots.empty()) return found;
  const auto cost_keys = [&](const RowList& range, double* keys, int /*thread*/) {
    partition.costs(range, keys);
    for (std::int64_t at = 0; at < range.count; ++at) {
      if (keys[at] <= 0 || partition.points.weight(range.first + at) == 0) {
        keys[at] = -std::numeric_limits<double>::infinity();
      }
    }
  };
  found.rows = top_rows(partition.points, found.slots.size(), cost_keys, partition.run);
  found.slots.resize(found.rows.size());
  return found;
}

}  // namespace

LloydLimits lloyd_limits(const Partition& partition, int max_iter, double tol) {
  if (tol == 0) return {max_iter, 0, 0};
  // The centres' shift is unrelated to the other metrics' losses, so those stop on the relative gain. A threshold of
  // tol / 100 stops them after about as many iterations.
  if (!is_squared_distance(partition.points.metric())) return {max_iter, 0, tol / 100};
  return {max_iter, tol * partition.variance(), 0};
}

int run_lloyd(Partition& partition, const LloydLimits& limits, double relaxation,
              const std::function<void()>& after_each) {
  for (int iteration = 1;; ++iteration) {
    partition.run.check_interrupt();
    const double before = partition.loss();
    const EmptyClusters empty = find_empty_clusters(partition);
    if (!empty.rows.empty()) partition.relabel(empty.rows, empty.slots);
    const double shift = partition.move_centers(empty.rows.empty() ? relaxation : 1);
    if (shift > 0 || !empty.rows.empty()) partition.assign();
    const bool stalls = limits.min_gain > 0 && before - partition.loss() <= limits.min_gain * before;
    if (after_each) after_each();
    if (iteration >= limits.max_iter || shift <= limits.min_shift || stalls) return iteration;
  }
}

void fill_empty_clusters(Partition& partition) {
  // A centre on a row keeps it, so each round fills a cluster for good, unless rounding is all that is left to fit.
  for (std::int64_t round = 0; round < partition.centers.slots(); ++round) {
    const EmptyClusters empty = find_empty_clusters(partition);
    if (empty.rows.empty()) return;
    const Centers replacements = centers_at(partition.points, empty.rows, partition.run);
    for (std::int64_t at = 0; at < replacements.slots(); ++at) {
      std::copy_n(replacements.row(at), replacements.cols, partition.centers.row(empty.slots[at]));
    }
    partition.assign();
    const auto is_filled = [&](std::int32_t slot) { return partition.weights[slot] > 0; };
    if (std::none_of(empty.slots.begin(), empty.slots.end(), is_filled)) return;
  }
}

}  // namespace parlearn::detail
