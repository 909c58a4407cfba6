// Chooses among Hamerly's, Yinyang and Elkan's bounds, and tracks how far the centres move between assignments.
#include "cluster/bounds.hpp"

#include <algorithm>
#include <cmath>

namespace parlearn::detail {
namespace {

// These thresholds affect only speed, and no fit of them is recorded. With fewer features, the tile kernel computes all
// distances faster than group bounds can select among them.
constexpr std::int64_t kMinColsForGroups = 48;
// The same holds for a few centres of moderate width.
constexpr std::int64_t kMaxColsForHamerly = 256;
constexpr std::int64_t kMaxValuesForHamerly = 8192;

}  // namespace

bool Bounds::update_drifts(const Centers& centers) {
  const bool reframed = scan_.prepare(centers, list_);
  if (reframed || previous_.slots() == 0) {
    previous_ = centers;
    return false;
  }
  drifts_.resize(centers.slots());
  own_drifts_.resize(centers.slots());
  run_.for_ranges(centers.slots(), grain_for(centers.cols), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t slot = begin; slot < end; ++slot) {
      const double moved = std::sqrt(squared_distance(centers.row(slot), previous_.row(slot), centers.cols));
      const bool stays = previous_.active[slot] != 0 && centers.active[slot] != 0;
      own_drifts_[slot] = stays ? static_cast<float>(moved * scan_.frame().scale()) * kRoundUp : kNoBound;
      drifts_[slot] = centers.active[slot] != 0 ? own_drifts_[slot] : 0;
      std::copy_n(centers.row(slot), centers.cols, previous_.row(slot));
    }
  });
  previous_.active = centers.active;
  return true;
}

std::unique_ptr<Bounds> make_bounds(const Points& points, const Centers& centers, Run& run) {
  const bool are_few = points.cols() <= kMaxColsForHamerly && points.cols() * centers.slots() <= kMaxValuesForHamerly;
  if (points.cols() < kMinColsForGroups || are_few || centers.slots() < 3) return make_hamerly_bounds(points, run);
  const std::int64_t floats_in_row = points.cols() * (points.dense().floats != nullptr ? 1 : 2);
  const std::int64_t max_groups = std::max<std::int64_t>(1, floats_in_row * 3 / 8 / kRowPadding) * kRowPadding;
  return make_group_bounds(points, centers, max_groups, run);
}

}  // namespace parlearn::detail
