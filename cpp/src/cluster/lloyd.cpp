#include "cluster/lloyd.hpp"

#include <limits>

#include "cluster/members.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

struct Vacancies {
  std::vector<std::int32_t> slots;
  std::vector<std::int32_t> rows;  // as many: those that fit worst, on any rank
};

Vacancies find_vacancies(const Partition& partition) {
  Vacancies found;
  for (const std::int32_t slot : partition.centers.active_slots()) {
    if (partition.weights[slot] == 0) found.slots.push_back(slot);
  }
  if (found.slots.empty()) return found;
  const auto misfits = [&](const RowList& range, double* keys, int /*thread*/) {
    partition.costs(range, keys);
    for (std::int64_t at = 0; at < range.count; ++at) {
      if (keys[at] <= 0 || partition.points.weight(range.first + at) == 0) {
        keys[at] = -std::numeric_limits<double>::infinity();
      }
    }
  };
  found.rows = highest_rows(partition.points, found.slots.size(), misfits, partition.run);
  found.slots.resize(found.rows.size());
  return found;
}

// The loss of one cluster, for each unit of weight and each feature.
double mean_variance(const Points& points, Run& run) {
  const auto row = static_cast<std::int32_t>(points.first_with_weight());
  const bool has_weight = row < points.rows();
  const bool leads = run.ranks().exclusive_scan(has_weight ? 1 : 0) == 0 && has_weight;
  const std::unique_ptr<Partition> whole =
      make_partition(points, centers_at(points, {leads ? row : kElsewhere}, run), run);
  whole->assign();
  whole->move_centers(1);
  whole->assign();
  return whole->loss() / whole->weights[0] / static_cast<double>(points.cols());
}

}  // namespace

LloydLimits lloyd_limits(const Points& points, int max_iter, double tol, Run& run) {
  if (tol == 0) return {max_iter, 0, 0};
  // A move's length says nothing of the other metrics' losses. A hundredth of tol stops them about as late.
  if (!is_squared_distance(points.metric())) return {max_iter, 0, tol / 100};
  return {max_iter, tol * mean_variance(points, run), 0};
}

int run_lloyd(Partition& partition, const LloydLimits& limits, double stride, const std::function<void()>& after_each) {
  for (int iteration = 1;; ++iteration) {
    partition.run.check_interrupt();
    const double before = partition.loss();
    const Vacancies vacancies = find_vacancies(partition);
    if (!vacancies.rows.empty()) partition.relabel(vacancies.rows, vacancies.slots);
    const double shift = partition.move_centers(vacancies.rows.empty() ? stride : 1);
    if (shift > 0 || !vacancies.rows.empty()) partition.assign();
    const bool stalls = limits.least_gain > 0 && before - partition.loss() <= limits.least_gain * before;
    if (after_each) after_each();
    if (iteration >= limits.max_iter || shift <= limits.least_shift || stalls) return iteration;
  }
}

void fill_empty_clusters(Partition& partition) {
  // A centre on a row keeps it, so each round fills a cluster for good, unless rounding is all that is left to fit.
  for (std::int64_t round = 0; round < partition.centers.slots(); ++round) {
    const Vacancies vacancies = find_vacancies(partition);
    if (vacancies.rows.empty()) return;
    const Centers fillers = centers_at(partition.points, vacancies.rows, partition.run);
    for (std::int64_t at = 0; at < fillers.slots(); ++at) {
      std::copy_n(fillers.row(at), fillers.cols, partition.centers.row(vacancies.slots[at]));
    }
    partition.assign();
    const auto is_filled = [&](std::int32_t slot) { return partition.weights[slot] > 0; };
    if (std::none_of(vacancies.slots.begin(), vacancies.slots.end(), is_filled)) return;
  }
}

}  // namespace parlearn::detail
