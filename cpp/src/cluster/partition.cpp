#include "cluster/partition.hpp"

#include <algorithm>
#include <utility>

#include "cluster/bounds.hpp"
#include "cluster/cluster_sums.hpp"
#include "cluster/medians.hpp"
#include "cluster/members.hpp"
#include "cluster/nearest.hpp"
#include "core/partial_sums.hpp"
#include "kernels/dispatch.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

// Calls place(slot, room for a centre, thread), and if it says that it wrote one, moves the slot's centre there.
template <class Place>
double move_each(Centers& centers, CenterMetric metric, std::int64_t cost, Run& run, const Place& place) {
  const std::int64_t grain = grain_for(cost);
  std::vector<std::vector<double>> scratch(run.threads());
  return run.sum((centers.slots() + grain - 1) / grain, [&](std::int64_t range, int thread) {
    std::vector<double>& moved = scratch[thread];
    moved.resize(centers.cols);
    double squares = 0;
    for (std::int64_t slot = range * grain; slot < std::min(centers.slots(), (range + 1) * grain); ++slot) {
      if (!place(slot, moved.data(), thread) || project_center(metric, moved.data(), centers.cols) == 0) continue;
      squares += squared_distance(moved.data(), centers.row(slot), centers.cols);
      std::copy(moved.begin(), moved.end(), centers.row(slot));
    }
    return squares;
  });
}

// Turns a cluster's mean into a point `relaxation` times as far from its centre. Returns false if it has no direction.
bool over_relax(CenterMetric metric, const double* center, std::int64_t cols, double relaxation, double* mean) {
  if (relaxation == 1) return true;
  if (project_center(metric, mean, cols) == 0) return false;
  for (std::int64_t col = 0; col < cols; ++col) mean[col] += (relaxation - 1) * (mean[col] - center[col]);
  return true;
}

// Writes the weighted sum of the rows, and returns their weight.
double sum_rows(const Points& points, const RowList& rows, double* sums, StopPoll poll) {
  std::fill_n(sums, points.cols(), 0.0);
  std::vector<double> scratch;
  const std::int64_t row_size = points.row_size();
  double weight = 0;
  for (std::int64_t at = 0; at < rows.count && !poll.after(row_size); ++at) {
    points.add(rows.ids[at], points.given_weight(rows.ids[at]), sums, scratch);
    weight += points.given_weight(rows.ids[at]);
  }
  return weight;
}

// Dense rows and squared distances: both steps touch only the rows that they must.
class BoundedPartition final : public Partition {
 public:
  BoundedPartition(const Points& rows, Centers start, Run& threads)
      : Partition(rows, std::move(start), threads),
        bounds_(make_bounds(points, centers, run)),
        sums_(points, centers.slots(), run) {}

  [[nodiscard]] const char* solver() const override { return bounds_->name(); }

  void assign() override {
    if (points.rows() > 0) bounds_->assign(centers, labels.data());
    update_totals();
  }

  void relabel(const std::vector<std::int32_t>& rows, const std::vector<std::int32_t>& slots) override {
    for (std::size_t at = 0; at < rows.size(); ++at) {
      if (rows[at] == kOnOtherRank) continue;
      labels[rows[at]] = slots[at];
      bounds_->invalidate(rows[at]);
    }
    update_totals();
  }

  double move_centers(double relaxation) override {
    return move_each(centers, points.metric(), 2 * centers.cols, run, [&](std::int64_t slot, double* moved, int) {
      if (weights[slot] == 0) return false;
      sums_.mean(slot, moved);
      return over_relax(points.metric(), centers.row(slot), centers.cols, relaxation, moved);
    });
  }

  void costs(const RowList& range, double* out) const override {
    kernels::active().centers->squares_to_centers(points.dense(), range, &labels[range.first], centers.row(0), out);
  }

  void margins(const RowList& rows, double* out) const override {
    std::vector<std::int32_t> found(rows.count);
    NearestCenter nearest(points, rows.count, run);
    nearest.set(centers);
    std::vector<double> own(rows.count);
    nearest.find(rows, {found.data(), own.data(), out});
    for (std::int64_t at = 0; at < rows.count; ++at) out[at] = std::max(0.0, out[at] - own[at]);
  }

  [[nodiscard]] double variance() const override {
    const double weight = std::accumulate(weights.begin(), weights.end(), 0.0);
    // Offsets from the heaviest cluster's mean are summed, so that equal rows have no variance.
    std::vector<double> origin(centers.cols);
    sums_.mean(std::max_element(weights.begin(), weights.end()) - weights.begin(), origin.data());
    std::vector<double> center = origin;
    std::vector<double> mean(centers.cols);
    for (std::int64_t slot = 0; slot < centers.slots(); ++slot) {
      if (weights[slot] == 0) continue;
      sums_.mean(slot, mean.data());
      const double share = weights[slot] / weight;
      for (std::int64_t col = 0; col < centers.cols; ++col) center[col] += share * (mean[col] - origin[col]);
    }
    project_center(points.metric(), center.data(), centers.cols);
    double total = 0;
    for (std::int64_t slot = 0; slot < centers.slots(); ++slot) {
      if (weights[slot] > 0) total += sums_.error(slot, center.data());
    }
    return total / weight / static_cast<double>(centers.cols);
  }

 private:
  void update_totals() {
    sums_.update(labels);
    run.for_ranges(centers.slots(), grain_for(centers.cols), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t slot = begin; slot < end; ++slot) {
        weights[slot] = sums_.weight(slot);
        errors[slot] = weights[slot] > 0 ? sums_.error(slot, centers.row(slot)) : 0;
      }
    });
  }

  std::unique_ptr<Bounds> bounds_;
  ClusterSums sums_;
};

// Any rows and any metric: all costs and all centres are recomputed in each iteration.
class PlainPartition final : public Partition {
 public:
  PlainPartition(const Points& rows, Centers start, Run& threads)
      : Partition(rows, std::move(start), threads),
        nearest_(points, points.rows(), run),
        costs_(points.rows()),
        second_costs_(points.rows()),
        partial_totals_(2 * centers.slots(), (points.rows() + kRange - 1) / kRange,
                        [](std::int64_t) { return 4 * kRange; }) {}

  [[nodiscard]] const char* solver() const override { return "lloyd"; }

  void assign() override {
    nearest_.set(centers);
    nearest_.find(points.all(), {labels.data(), costs_.data(), second_costs_.data()});
    update_totals();
  }

  void relabel(const std::vector<std::int32_t>& rows, const std::vector<std::int32_t>& slots) override {
    for (std::size_t at = 0; at < rows.size(); ++at) {
      if (rows[at] != kOnOtherRank) labels[rows[at]] = slots[at];
    }
    update_totals();
  }

  double move_centers(double relaxation) override {
    return fit_centers(points, labels, centers, run, supports_over_relaxation() ? relaxation : 1);
  }

  void costs(const RowList& range, double* out) const override { std::copy_n(&costs_[range.first], range.count, out); }

  void margins(const RowList& rows, double* out) const override {
    for (std::int64_t at = 0; at < rows.count; ++at)
      out[at] = second_costs_[row_at(rows, at)] - costs_[row_at(rows, at)];
  }

 private:
  static constexpr std::int64_t kRange = 1024;

  void update_totals() {
    std::vector<double> totals(2 * centers.slots());
    const auto add_part = [&](std::int64_t begin, std::int64_t end, double* sums, int /*thread*/) {
      for (std::int64_t row = begin * kRange; row < std::min(points.rows(), end * kRange); ++row) {
        sums[2 * std::int64_t{labels[row]}] += points.weight(row);
        sums[(2 * std::int64_t{labels[row]}) + 1] += points.weight(row) * costs_[row];
      }
      return 0.0;
    };
    partial_totals_.add_up(add_part, totals.data(), run);
    run.ranks().sum(totals.data(), 2 * centers.slots());
    for (std::int64_t slot = 0; slot < centers.slots(); ++slot) {
      weights[slot] = totals[2 * slot];
      errors[slot] = totals[(2 * slot) + 1];
    }
  }

  NearestCenter nearest_;
  Buffer<double> costs_;
  Buffer<double> second_costs_;
  PartialSums partial_totals_;
};

}  // namespace

Partition::Partition(const Points& rows, Centers start, Run& threads)
    : points(rows),
      run(threads),
      centers(std::move(start)),
      labels(rows.rows()),
      weights(centers.slots()),
      errors(centers.slots()) {}

double Partition::variance() const { return mean_variance(points, run); }

double mean_variance(const Points& points, Run& run) {
  const auto row = static_cast<std::int32_t>(points.first_with_weight());
  const bool has_weight = row < points.rows();
  const bool owns_first_row = run.ranks().exclusive_scan(has_weight ? 1 : 0) == 0 && has_weight;
  const std::unique_ptr<Partition> one_cluster =
      make_partition(points, centers_at(points, {owns_first_row ? row : kOnOtherRank}, run), run);
  one_cluster->assign();
  one_cluster->move_centers(1);
  one_cluster->assign();
  return one_cluster->loss() / one_cluster->weights[0] / static_cast<double>(points.cols());
}

std::unique_ptr<Partition> make_partition(const Points& points, Centers centers, Run& run) {
  if (points.suits_tile_kernel()) return std::make_unique<BoundedPartition>(points, std::move(centers), run);
  return std::make_unique<PlainPartition>(points, std::move(centers), run);
}

double fit_centers(const Points& points, const std::vector<std::int32_t>& labels, Centers& centers, Run& run,
                   double relaxation) {
  const Members members = members_of(points, labels, centers.slots(), run);
  if (points.metric() == CenterMetric::kManhattan) {
    const Centers before = centers;
    move_to_medians(points, members, centers, run);
    return squared_distance(before.row(0), centers.row(0), centers.slots() * centers.cols);
  }
  const std::int64_t cost = centers.cols + (points.rows() * points.row_size() / centers.slots());
  const std::int64_t cols = centers.cols;
  const auto move_to_means = [&](std::int64_t cost_of_sum, const auto& write_sum) {
    return move_each(centers, points.metric(), cost_of_sum, run, [&](std::int64_t slot, double* mean, int thread) {
      const double weight = write_sum(slot, mean, thread);
      if (weight == 0) return false;
      for (std::int64_t col = 0; col < cols; ++col) mean[col] /= weight;
      return over_relax(points.metric(), centers.row(slot), cols, relaxation, mean);
    });
  };
  const auto own_sum = [&](std::int64_t slot, double* sums, int thread) {
    return members.of(slot).count == 0 ? 0 : sum_rows(points, members.of(slot), sums, {run, thread});
  };
  if (run.ranks().is_single()) return move_to_means(cost, own_sum);

  Buffer<double> totals(centers.slots() * (cols + 1));  // each cluster's sums, and then its weight
  run.for_ranges(centers.slots(), grain_for(cost), [&](std::int64_t begin, std::int64_t end, int thread) {
    for (std::int64_t slot = begin; slot < end; ++slot) {
      double* sums = &totals[slot * (cols + 1)];
      sums[cols] = own_sum(slot, sums, thread);
    }
  });
  run.ranks().sum(totals.data(), totals.size());
  // The cost fixes the order in which the moves add up, so it may not depend on this rank's rows.
  return move_to_means(cols, [&](std::int64_t slot, double* sums, int /*thread*/) {
    std::copy_n(&totals[slot * (cols + 1)], cols, sums);
    return totals[(slot * (cols + 1)) + cols];
  });
}

}  // namespace parlearn::detail
