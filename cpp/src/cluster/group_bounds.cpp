// Yinyang k-means (Ding et al., 2015), which is Elkan's algorithm when each group has one centre. A row whose bounds
// fail is compared with only the groups that could be nearer. If those are many, the row is queued, and the tile kernel
// compares a block of such rows with all centres. A group's bound falls by its largest drift, so if a few centres move
// far, all rows are compared with those directly, and the bounds fall only by the drifts of the rest.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "cluster/bounds.hpp"
#include "kernels/dispatch.hpp"

namespace parlearn::detail {
namespace {

using kernels::kBlockRows;

constexpr float kLookaheadIterations = 8;
constexpr std::int64_t kSampledRows = 64;
constexpr double kCostOfReadingRow = 50;  // in distances of the tile

// Orders slots so that each run of `group_size` is close together, by halving along the widest direction.
void order_in_groups(const Centers& centers, std::int64_t group_size, std::int32_t* slots, std::int64_t count,
                     Run& run) {
  if (count <= group_size || group_size == 1) return;
  run.check_interrupt();
  const std::int64_t half = (count + group_size - 1) / group_size / 2 * group_size;
  std::vector<double> left(centers.row(slots[0]), centers.row(slots[0] + 1));
  std::vector<double> right(centers.row(slots[count - 1]), centers.row(slots[count - 1] + 1));
  const auto average = [&](std::int64_t begin, std::int64_t end, std::vector<double>& mean) {
    std::fill(mean.begin(), mean.end(), 0.0);
    const double share = 1 / static_cast<double>(end - begin);
    for (std::int64_t at = begin; at < end; ++at) {
      for (std::int64_t col = 0; col < centers.cols; ++col) mean[col] += share * centers.row(slots[at])[col];
    }
  };
  std::vector<std::pair<double, std::int32_t>> sides(count);
  for (int round = 0; round < 4; ++round) {
    for (std::int64_t at = 0; at < count; ++at) {
      const double* center = centers.row(slots[at]);
      sides[at] = {
          squared_distance(center, left.data(), centers.cols) - squared_distance(center, right.data(), centers.cols),
          slots[at]};
    }
    std::sort(sides.begin(), sides.end());
    for (std::int64_t at = 0; at < count; ++at) slots[at] = sides[at].second;
    average(0, half, left);
    average(half, count, right);
  }
  order_in_groups(centers, group_size, slots, half, run);
  order_in_groups(centers, group_size, slots + half, count - half, run);
}

class GroupBounds final : public Bounds {
 public:
  GroupBounds(const Points& points, const Centers& centers, std::int64_t max_groups, Run& run)
      : Bounds(points, run),
        group_size_((centers.slots() + max_groups - 1) / max_groups),
        n_groups_((centers.slots() + group_size_ - 1) / group_size_),
        stride_(padded(n_groups_)),
        tile_speedup_(std::llround((4 + std::floor(300 / static_cast<double>(points.cols()))) *
                                   scan_.screen_speedup(centers.slots()))),
        lower_(points.rows() * stride_),
        places_(centers.slots()),
        work_(run.threads()) {
    list_.slots.resize(centers.slots());
    std::iota(list_.slots.begin(), list_.slots.end(), 0);
    order_in_groups(centers, group_size_, list_.slots.data(), centers.active_slots().size(), run);
    for (std::int32_t place = 0; place < list_.size(); ++place) places_[list_.slots[place]] = place;
    for (std::int64_t group = 0; group < stride_; ++group) {
      ends_.push_back(static_cast<std::int32_t>(std::min(list_.size(), (group + 1) * group_size_)));
    }
  }

  [[nodiscard]] const char* name() const override { return group_size_ == 1 ? "elkan" : "yinyang"; }

  void invalidate(std::int64_t row) override {
    upper_[row] = kNoBound;
    std::fill_n(lower(row), n_groups_, 0.0F);
  }

  void assign(const Centers& centers, std::int32_t* labels) override {
    labels_ = labels;
    has_bounds_ = update_drifts(centers);
    scan_.quantize(list_);
    set_group_drifts(has_bounds_ ? choose_largest_slow_drift() : -1);
    list_fast_centers(centers);
    // Reading a row costs as much as several distances, so bounds that will fail within a few calls are renewed with
    // it.
    std::vector<float> drifts(group_drifts_.begin(), group_drifts_.begin() + n_groups_);
    std::nth_element(drifts.begin(), drifts.begin() + (n_groups_ / 2), drifts.end());
    lookahead_ = kLookaheadIterations * drifts[n_groups_ / 2] / static_cast<float>(group_size_);
    const std::int64_t blocks = std::clamp<std::int64_t>(points_.rows() / kBlockRows / 16, 1, 8);
    const std::int64_t grain = std::max(blocks * kBlockRows, scan_.grain(list_.size()));
    run_.for_ranges(points_.rows(), grain, [&](std::int64_t begin, std::int64_t end, int thread) {
      Work& work = work_for(thread);
      if (has_bounds_) {
        reassign(begin, end, work, thread);
      } else {
        for (std::int64_t row = begin; row < end; ++row) queue_for_tile(row, work, thread);
      }
      if (!work.queued.empty()) scan_queued(work, thread);
    });
  }

 private:
  struct alignas(64) Work {
    std::vector<std::int32_t> failed;
    std::vector<std::int32_t> queued;
    std::vector<std::int32_t> groups;
    std::vector<std::int64_t> ends;  // of each near group's distances
    Buffer<float> bounds;
  };

  float* lower(std::int64_t row) { return lower_.data() + (row * stride_); }
  [[nodiscard]] bool is_active(std::int64_t place) const { return list_.starts[place] > -kNoBound; }

  // A centre that drifts further than `limit` is fast, and does not count.
  void set_group_drifts(float limit) {
    slow_limit_ = limit;
    group_drifts_.assign(stride_, 0);
    for (std::int64_t place = 0; has_bounds_ && place < list_.size(); ++place) {
      const float drift = drifts_[list_.slots[place]];
      float& largest = group_drifts_[place / group_size_];
      if (drift <= limit) largest = std::max(largest, drift);
    }
  }

  // Minimizes the work for a sample of rows: the fast centres in the tile, and then the groups whose bounds fail.
  float choose_largest_slow_drift() {
    std::vector<float> drifts = drifts_;
    std::sort(drifts.begin(), drifts.end(), std::greater<>());
    const auto cost_with = [&](std::int64_t n_fast) {
      set_group_drifts(drifts[n_fast]);
      double cost = 0;
      for (std::int64_t at = 0; at < kSampledRows; ++at) {
        const std::int64_t row = at * points_.rows() / kSampledRows;
        std::int64_t n_near = 0;
        for (std::int64_t group = 0; group < n_groups_; ++group) {
          n_near += lower(row)[group] - group_drifts_[group] > upper_[row] ? 0 : 1;
        }
        cost += static_cast<double>(std::min(list_.size(), n_near * group_size_ * tile_speedup_));
      }
      return (cost / kSampledRows) + (n_fast > 0 ? kCostOfReadingRow + static_cast<double>(n_fast) : 0);
    };
    if (static_cast<double>(list_.size()) < 2 * kCostOfReadingRow) return kNoBound;
    std::int64_t best = 0;
    double least = cost_with(0);
    for (std::int64_t n_fast = kernels::kTileRows; kCostOfReadingRow + static_cast<double>(n_fast) < least;
         n_fast += n_fast / 2) {
      const double cost = cost_with(n_fast);
      if (cost >= least) continue;
      least = cost;
      best = n_fast;
    }
    return drifts[best];
  }

  void list_fast_centers(const Centers& centers) {
    fast_.slots.clear();
    if (!has_bounds_) return;
    fast_ends_.clear();
    for (std::int64_t group = 0, place = 0; group < stride_; ++group) {
      for (; place < ends_[group]; ++place) {
        if (drifts_[list_.slots[place]] > slow_limit_) fast_.slots.push_back(list_.slots[place]);
      }
      fast_ends_.push_back(static_cast<std::int32_t>(fast_.size()));
    }
    if (fast_.slots.empty()) return;
    fast_places_.assign(list_.size(), static_cast<std::int32_t>(fast_.size()));
    for (std::int32_t place = 0; place < fast_.size(); ++place) fast_places_[fast_.slots[place]] = place;
    scan_.prepare(centers, fast_);
    scan_.quantize(fast_);
  }

  // Lowers the rows' bounds to their distances from the fast centres.
  void bound_fast_centers(std::int64_t begin, std::int64_t end, Work& work, int thread) {
    std::array<std::int32_t, kBlockRows> own{};
    for (std::int64_t first = begin; first < end; first += kBlockRows) {
      const std::int64_t count = std::min(kBlockRows, end - first);
      for (std::int64_t at = 0; at < count; ++at) own[at] = fast_places_[labels_[first + at]];
      const float* found = work.bounds.data();
      scan_.bound_others({nullptr, first, count}, fast_, own.data(), {fast_ends_.data(), stride_, work.bounds.data()},
                         scan_.scratch(thread));
      float* bounds = lower(first);
      const std::int64_t size = count * stride_;
#pragma omp simd
      for (std::int64_t at = 0; at < size; ++at) bounds[at] = found[at] < bounds[at] ? found[at] : bounds[at];
    }
  }

  Work& work_for(int thread) {
    Work& work = work_[thread];
    if (work.bounds.empty()) {
      work.groups.resize(stride_);
      work.ends.resize(stride_);
      work.bounds = Buffer<float>(kBlockRows * stride_);
    }
    return work;
  }

  [[nodiscard]] kernels::PrefetchRange bytes_of(std::int64_t row) const {
    const auto bytes = [&](const auto* values) {
      const auto* first = values + (row * points_.dense().stride);
      return kernels::PrefetchRange{reinterpret_cast<const char*>(first),
                                    reinterpret_cast<const char*>(first + points_.cols())};
    };
    return points_.dense().floats != nullptr ? bytes(points_.dense().floats) : bytes(points_.dense().doubles);
  }

  void reassign(std::int64_t begin, std::int64_t end, Work& work, int thread) {
    if (!fast_.slots.empty()) bound_fast_centers(begin, end, work, thread);
    work.failed.resize(end - begin + 1);
    std::int64_t n_failed = 0;
    for (std::int64_t row = begin; row < end; ++row) {
      upper_[row] = (upper_[row] + own_drifts_[labels_[row]]) * kRoundUp;
      work.failed[n_failed] = static_cast<std::int32_t>(row);
      n_failed += upper_[row] < kernels_.loosen(lower(row), group_drifts_.data(), stride_) ? 0 : 1;
    }
    CenterScan::Scratch& scratch = scan_.scratch(thread);
    for (std::int64_t at = 0; at < n_failed; ++at) {
      const kernels::PrefetchRange upcoming = bytes_of(work.failed[std::min(at + 2, n_failed - 1)]);
      if (!search_groups(work.failed[at], list_.size() / tile_speedup_, upcoming, work, scratch)) {
        queue_for_tile(work.failed[at], work, thread);
      }
    }
  }

  // Finds the row's centre and renews the bounds that it looked at, unless that takes more than `max_distances`
  // distances.
  bool search_groups(std::int64_t row, std::int64_t max_distances, kernels::PrefetchRange upcoming, Work& work,
                     CenterScan::Scratch& scratch) {
    const DistanceError error = scan_.load(row, scratch);
    const float* shifted = scratch.shifted.row(0);
    std::int32_t* places = scratch.places.data();
    float* distances = scratch.distances.data();
    const std::int32_t own = places_[labels_[row]];
    places[0] = own;
    kernels_.distances(shifted, list_.view(), places, 1, upcoming, distances);
    const std::int64_t first_candidate = is_active(own) ? 1 : 0;
    upper_[row] = first_candidate == 1 ? error.upper(distances[0]) : kNoBound;

    float* bounds = lower(row);
    std::int64_t n_near = kernels_.within(bounds, stride_, upper_[row] + lookahead_, work.groups.data());
    if (n_near * group_size_ > list_.size() / tile_speedup_) {
      n_near = kernels_.within(bounds, stride_, upper_[row], work.groups.data());
    }
    if (n_near == 0) return true;
    if ((n_near - 1) * group_size_ > max_distances) return false;
    std::int64_t count = first_candidate;
    for (std::int64_t near = 0; near < n_near; ++near) {
      const std::int64_t first = work.groups[near] * group_size_;
      for (std::int64_t place = first; place < std::min(first + group_size_, list_.size()); ++place) {
        places[count] = static_cast<std::int32_t>(place);
        count += place != own && is_active(place) ? 1 : 0;
      }
      work.ends[near] = count;
    }
    kernels_.distances(shifted, list_.view(), places + first_candidate, count - first_candidate, upcoming,
                       distances + first_candidate);
    const std::int64_t best = scan_.exact_nearest(row, list_, count, error, scratch);
    labels_[row] = list_.slots[places[best]];
    upper_[row] = error.upper(distances[best]);
    distances[best] = kNoBound;
    for (std::int64_t near = 0, at = first_candidate; near < n_near; ++near) {
      float least = kNoBound;
      for (; at < work.ends[near]; ++at) least = std::min(least, distances[at]);
      bounds[work.groups[near]] = error.lower(least);
    }
    if (best >= first_candidate && first_candidate == 1) {
      bounds[own / group_size_] = std::min(bounds[own / group_size_], error.lower(distances[0]));
    }
    return true;
  }

  void queue_for_tile(std::int64_t row, Work& work, int thread) {
    work.queued.push_back(static_cast<std::int32_t>(row));
    if (work.queued.size() == kBlockRows) scan_queued(work, thread);
  }

  void scan_queued(Work& work, int thread) {
    CenterScan::Scratch& scratch = scan_.scratch(thread);
    const bool is_worth_a_tile =
        static_cast<std::int64_t>(work.queued.size()) * tile_speedup_ > kBlockRows || !has_bounds_;
    if (is_worth_a_tile && !run_.stopping(thread)) {
      const kernels::GroupScan groups{ends_.data(), stride_, work.bounds.data()};
      const bool is_exact = scan_.screen_nearest(list_of(work.queued), list_, scratch, &groups);
      if (!is_exact) scan_.bound(points_.dense(), list_of(work.queued), list_, scratch, &groups);
      for (std::size_t at = 0; at < work.queued.size(); ++at) {
        const std::int32_t row = work.queued[at];
        labels_[row] = list_.slots[scratch.nearest.place[at]];
        upper_[row] = scratch.nearest.upper[at];
        std::copy_n(&work.bounds[at * stride_], stride_, lower(row));
        if (!is_exact && upper_[row] >= scratch.nearest.others[at]) search_groups(row, kAll, {}, work, scratch);
      }
    } else if (!is_worth_a_tile) {
      for (const std::int32_t row : work.queued) search_groups(row, kAll, {}, work, scratch);
    }
    work.queued.clear();
  }

  static constexpr std::int64_t kAll = std::numeric_limits<std::int64_t>::max();

  const kernels::CenterKernels& kernels_ = *kernels::active().centers;
  std::int64_t group_size_;
  std::int64_t n_groups_;
  std::int64_t stride_;
  std::int64_t tile_speedup_;         // the time of a distance on its own, over that of one in a tile
  Buffer<float> lower_;               // on each row's distance to each group, less its own centre
  std::vector<std::int32_t> places_;  // by slot
  std::vector<std::int32_t> ends_;    // of each group's places
  std::vector<float> group_drifts_;
  float slow_limit_ = 0;
  CenterList fast_;
  std::vector<std::int32_t> fast_ends_;
  std::vector<std::int32_t> fast_places_;  // by slot
  std::vector<Work> work_;
  std::int32_t* labels_ = nullptr;
  bool has_bounds_ = false;
  float lookahead_ = 0;
};

}  // namespace

std::unique_ptr<Bounds> make_group_bounds(const Points& points, const Centers& centers, std::int64_t max_groups,
                                          Run& run) {
  return std::make_unique<GroupBounds>(points, centers, max_groups, run);
}

}  // namespace parlearn::detail
