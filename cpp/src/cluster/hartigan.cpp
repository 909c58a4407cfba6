// Rows come in batches. In parallel, each proposes its best move given the means at the batch's start. The moves are
// then made in the rows' order, each only if it still lowers the loss, so the result does not depend on the threads.
#include "cluster/hartigan.hpp"

#include <algorithm>
#include <array>

#include "cluster/center_scan.hpp"
#include "cluster/cluster_sums.hpp"

namespace parlearn::detail {
namespace {

using kernels::kBlockRows;

constexpr std::int64_t kMinBatch = 1024;
constexpr double kLeastRemainder = 1e-6;  // of a cluster's weight, which a row must leave behind
constexpr std::int32_t kStays = -1;

class Hartigan {
 public:
  explicit Hartigan(const Partition& partition)
      : points_(partition.points),
        run_(partition.run),
        scan_(points_, run_),
        means_(partition.centers),
        weights_(partition.weights),
        labels_(partition.labels) {
    ClusterSums sums(points_, means_.slots(), run_);
    sums.update(labels_);
    for (std::int32_t slot = 0; slot < means_.slots(); ++slot) {
      if (weights_[slot] == 0) continue;
      sums.mean(slot, means_.row(slot));
      list_.slots.push_back(slot);
    }
    places_.resize(means_.slots());
    for (std::int32_t place = 0; place < list_.size(); ++place) places_[list_.slots[place]] = place;
    mean_weight_ = std::accumulate(weights_.begin(), weights_.end(), 0.0) / static_cast<double>(points_.rows());
  }

  [[nodiscard]] const Centers& means() const { return means_; }

  // Returns how much the loss fell.
  double sweep() {
    const std::int64_t batch = std::max(kMinBatch, list_.size() / kBlockRows * kBlockRows);
    std::vector<std::int32_t> targets(batch);
    std::vector<float> factors(list_.size());
    std::vector<double> values(points_.cols());
    double gain = 0;
    for (std::int64_t first = 0; first < points_.rows(); first += batch) {
      scan_.prepare(means_, list_);
      scan_.quantize(list_);
      for (std::int64_t place = 0; place < list_.size(); ++place) {
        const double weight = weights_[list_.slots[place]];
        factors[place] = static_cast<float>(weight / (weight + mean_weight_));
      }
      const std::int64_t count = std::min(batch, points_.rows() - first);
      run_.for_ranges(count, kBlockRows, [&](std::int64_t begin, std::int64_t end, int thread) {
        propose({nullptr, first + begin, end - begin}, factors.data(), &targets[begin], scan_.scratch(thread));
      });
      for (std::int64_t at = 0; at < count; ++at) {
        if (targets[at] != kStays) gain += try_move(first + at, targets[at], values.data());
      }
    }
    return gain;
  }

 private:
  void propose(const RowList& block, const float* factors, std::int32_t* targets, CenterScan::Scratch& scratch) const {
    std::array<std::int32_t, kBlockRows> own{};
    for (std::int64_t at = 0; at < block.count; ++at) own[at] = places_[labels_[block.first + at]];
    scan_.guess_nearest_other(block, list_, own.data(), factors, scratch);
    for (std::int64_t at = 0; at < block.count; ++at) {
      const std::int32_t target = list_.slots[scratch.nearest.place[at]];
      points_.read(block.first + at, scratch.row.data());
      targets[at] = gain_of(block.first + at, target, scratch.row.data()) > 0 ? target : kStays;
    }
  }

  [[nodiscard]] double gain_of(std::int64_t row, std::int32_t to, const double* values) const {
    const std::int32_t from = labels_[row];
    const double weight = points_.weight(row);
    if (weight == 0 || to == from || weights_[from] - weight <= kLeastRemainder * weights_[from]) return 0;
    const auto cost = [&](std::int32_t slot, double change) {
      return weights_[slot] / (weights_[slot] + change) * squared_distance(values, means_.row(slot), means_.cols);
    };
    return weight * (cost(from, -weight) - cost(to, weight));
  }

  double try_move(std::int64_t row, std::int32_t to, double* values) {
    points_.read(row, values);
    const double gain = gain_of(row, to, values);
    if (gain <= 0) return 0;
    add(labels_[row], -points_.weight(row), values);
    add(to, points_.weight(row), values);
    labels_[row] = to;
    return gain;
  }

  void add(std::int32_t slot, double weight, const double* values) {
    const double share = weight / (weights_[slot] += weight);
    double* mean = means_.row(slot);
    const std::int64_t cols = means_.cols;
#pragma omp simd
    for (std::int64_t col = 0; col < cols; ++col) mean[col] += share * (values[col] - mean[col]);
  }

  const Points& points_;
  Run& run_;
  CenterScan scan_;
  Centers means_;  // not scaled to length 1, even for cosine
  std::vector<double> weights_;
  std::vector<std::int32_t> labels_;
  CenterList list_;                   // the clusters with weight
  std::vector<std::int32_t> places_;  // by slot
  double mean_weight_ = 0;
};

}  // namespace

void run_hartigan(Partition& partition, int max_sweeps, double min_gain) {
  {
    Hartigan hartigan(partition);
    for (int sweep = 0; sweep < max_sweeps; ++sweep) {
      if (hartigan.sweep() <= min_gain * partition.loss()) break;
    }
    Centers& centers = partition.centers;
    std::vector<double> center(centers.cols);
    for (const std::int32_t slot : centers.active_slots()) {
      std::copy_n(hartigan.means().row(slot), centers.cols, center.begin());
      if (project_center(partition.points.metric(), center.data(), centers.cols) == 0) continue;
      std::copy(center.begin(), center.end(), centers.row(slot));
    }
  }
  partition.assign();
}

}  // namespace parlearn::detail
