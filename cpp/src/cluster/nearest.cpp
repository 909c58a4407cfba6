#include "cluster/nearest.hpp"

#include <algorithm>
#include <limits>

#include "kernels/dispatch.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kMinRowsForScan = 16;
constexpr std::int64_t kMinRowsForScreen = 128;  // fewer do not repay rounding the centres

Assignments offset_by(const Assignments& assignments, std::int64_t first) {
  return {assignments.labels + first, assignments.costs != nullptr ? assignments.costs + first : nullptr,
          assignments.second_costs != nullptr ? assignments.second_costs + first : nullptr};
}

}  // namespace

NearestCenter::NearestCenter(const Points& points, std::int64_t n_rows, Run& run)
    : points_(points), run_(run), n_rows_(n_rows) {
  if (points.suits_tile_kernel() && n_rows >= kMinRowsForScan) {
    scan_.emplace(points, run);
  } else {
    table_.emplace(points, run);
  }
}

void NearestCenter::set(const Centers& centers) {
  centers_ = &centers;
  if (table_) return table_->set(centers);
  list_.slots = centers.active_slots();
  scan_->prepare(centers, list_);
  if (n_rows_ >= kMinRowsForScreen) scan_->quantize(list_);
}

void NearestCenter::refresh(const std::vector<std::int32_t>& slots) {
  table_ ? table_->refresh(slots) : set(*centers_);
}

std::int64_t NearestCenter::grain() const { return table_ ? table_->grain() : scan_->grain(list_.size()); }

void NearestCenter::find(const RowList& list, const Assignments& assignments) {
  run_.for_ranges(list.count, grain(), [&](std::int64_t begin, std::int64_t end, int thread) {
    find(part_of(list, begin, end), offset_by(assignments, begin), thread);
  });
}

void NearestCenter::find(const RowList& list, const Assignments& assignments, int thread) {
  if (scan_) {
    for (std::int64_t first = 0; first < list.count; first += kernels::kBlockRows) {
      find_by_scan(part_of(list, first, first + kernels::kBlockRows), offset_by(assignments, first), thread);
    }
    return;
  }
  table_->for_rows(list, thread, [&, slots = centers_->slots()](std::int64_t at, const double* costs) {
    std::int32_t best = 0;
    double least = costs[0];
    double second = std::numeric_limits<double>::infinity();
    for (std::int32_t slot = 1; slot < slots; ++slot) {
      if (costs[slot] >= second) continue;
      second = std::max(least, costs[slot]);
      best = costs[slot] < least ? slot : best;
      least = std::min(least, costs[slot]);
    }
    assignments.labels[at] = best;
    if (assignments.costs != nullptr) assignments.costs[at] = least;
    if (assignments.second_costs != nullptr) assignments.second_costs[at] = second;
  });
}

void NearestCenter::find_by_scan(const RowList& list, const Assignments& assignments, int thread) {
  CenterScan::Scratch& scratch = scan_->scratch(thread);
  if (assignments.second_costs != nullptr || !scan_->screen_nearest(list, list_, scratch)) {
    scan_->find_nearest(list, list_, scratch);
  }
  for (std::int64_t at = 0; at < list.count; ++at) assignments.labels[at] = list_.slots[scratch.nearest.place[at]];
  if (assignments.costs != nullptr) {
    kernels::active().centers->squares_to_centers(points_.dense(), list, assignments.labels, centers_->row(0),
                                                  assignments.costs);
  }
  for (std::int64_t at = 0; assignments.second_costs != nullptr && at < list.count; ++at) {
    const double distance = scratch.nearest.others[at] / scan_->frame().scale();
    assignments.second_costs[at] = distance * distance;
  }
  for (std::int64_t at = 0; points_.is_weighted() && at < list.count; ++at) {
    if (!points_.is_zero_row(row_at(list, at))) continue;
    assignments.labels[at] = list_.slots[0];
    if (assignments.costs != nullptr) assignments.costs[at] = 2;
  }
}

double NearestCenter::inertia(std::int32_t* labels) {
  const std::int64_t size = grain();
  const double loss = run_.sum((points_.rows() + size - 1) / size, [&](std::int64_t range, int thread) {
    const RowList list = part_of(points_.all(), range * size, (range + 1) * size);
    std::vector<std::int32_t> unused_labels(labels != nullptr ? 0 : list.count);
    std::vector<double> costs(list.count);
    find(list, {labels != nullptr ? labels + list.first : unused_labels.data(), costs.data()}, thread);
    double total = 0;
    for (std::int64_t at = 0; at < list.count; ++at) total += points_.given_weight(list.first + at) * costs[at];
    return total;
  });
  return cost_scale(points_.metric()) * loss;
}

double inertia_of(const Points& points, const Centers& centers, Run& run) {
  NearestCenter nearest(points, points.rows(), run);
  nearest.set(centers);
  return nearest.inertia(nullptr);
}

}  // namespace parlearn::detail
