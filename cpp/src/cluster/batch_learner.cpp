#include "cluster/batch_learner.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "kernels/dispatch.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kRowsBetweenReassignments = 10;  // for each cluster

}  // namespace

BatchLearner::BatchLearner(const Points& points, const MiniBatchKMeansOptions& options, std::int64_t batch_size,
                           bool uses_weights, Centers& centers, StreamState& stream, Run& run)
    : points_(points),
      options_(options),
      uses_weights_(uses_weights),
      centers_(centers),
      stream_(stream),
      run_(run),
      sparse_updates_(points.sparse() != nullptr && is_squared_distance(points.metric()) && options.tol == 0),
      nearest_(points, batch_size, run),
      stale_(centers.slots()),
      ends_(centers.slots()),
      sizes_(centers.slots()),
      scratch_(run.threads()) {
  nearest_.set(centers);
}

BatchLearner::Step BatchLearner::learn(const RowList& batch) {
  if (stream_.n_placed < centers_.slots()) initialize_pending_centers(batch);
  refreshed_.clear();
  for (const std::int32_t slot : moved_) {
    if (std::exchange(stale_[slot], 0) != 0) refreshed_.push_back(slot);
  }
  if (!refreshed_.empty()) nearest_.refresh(refreshed_);
  labels_.resize(batch.count);
  costs_.resize(batch.count);
  const Assignments assignments{labels_.data(), costs_.data()};
  // A small batch opens no parallel region, which would take longer than the batch.
  batch.count <= nearest_.grain() ? nearest_.find(batch, assignments, 0) : nearest_.find(batch, assignments);
  group_by_center(batch);

  Step step;
  double total = 0;
  for (std::int64_t at = 0; at < batch.count; ++at) {
    step.loss += weight(row_at(batch, at)) * costs_[at];
    total += weight(row_at(batch, at));
  }
  step.loss = total > 0 ? step.loss / total : 0;
  const auto n_moved = static_cast<std::int64_t>(moved_.size());
  const std::int64_t grain =
      grain_for((sparse_updates_ ? 1 : centers_.cols) + (batch.count * points_.row_size() / (n_moved + 1)));
  const auto move_range = [&](std::int64_t range, int thread) {
    double shift = 0;
    for (std::int64_t at = range * grain; at < std::min(n_moved, (range + 1) * grain); ++at) {
      shift += move_center(moved_[at], scratch_[thread]);
    }
    return shift;
  };
  step.shift = n_moved <= grain ? move_range(0, 0) : run_.sum((n_moved + grain - 1) / grain, move_range);

  ++stream_.n_steps;
  stream_.since_reassign += static_cast<std::int64_t>(rows_.size());
  if (stream_.since_reassign >= kRowsBetweenReassignments * centers_.slots()) {
    stream_.since_reassign = 0;
    if (options_.reassignment_ratio > 0 && stream_.n_placed == centers_.slots()) reassign_small_clusters(batch);
  }
  return step;
}

void BatchLearner::flush() {
  if (!sparse_updates_) return;
  run_.for_ranges(centers_.slots(), grain_for(centers_.cols),
                  [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                    for (std::int64_t slot = begin; slot < end; ++slot) nearest_.table().flush(centers_, slot);
                  });
}

void BatchLearner::finish() {
  flush();
  for (std::int64_t slot = stream_.n_placed; slot < centers_.slots(); ++slot) {
    std::copy_n(centers_.row(0), centers_.cols, centers_.row(slot));
  }
}

double BatchLearner::label_all(std::vector<std::int32_t>& labels) {
  labels.resize(points_.rows());
  // The search that suited small batches would be slow for all the rows.
  std::optional<NearestCenter> full_search;
  NearestCenter& nearest = points_.suits_tile_kernel() ? full_search.emplace(points_, points_.rows(), run_) : nearest_;
  nearest.set(centers_);
  return nearest.inertia(labels.data());
}

// Moves each centre that is not yet initialized to the row with the highest cost, while any cost is positive.
void BatchLearner::initialize_pending_centers(const RowList& batch) {
  labels_.resize(batch.count);
  costs_.resize(batch.count);
  finish();
  nearest_.set(centers_);
  nearest_.find(batch, {labels_.data(), costs_.data()});
  Centers added(1, centers_.cols);
  NearestCenter to_added(points_, batch.count, run_);
  std::vector<double> new_costs(batch.count);
  for (; stream_.n_placed < centers_.slots(); ++stream_.n_placed) {
    for (std::int64_t at = 0; at < batch.count; ++at) costs_[at] = weight(row_at(batch, at)) > 0 ? costs_[at] : 0;
    const auto worst = std::max_element(costs_.begin(), costs_.end());
    if (*worst <= 0) break;
    points_.read_as_center(row_at(batch, worst - costs_.begin()), added.row(0));
    *worst = 0;
    std::copy_n(added.row(0), centers_.cols, centers_.row(stream_.n_placed));
    to_added.set(added);
    to_added.find(batch, {labels_.data(), new_costs.data()});
    for (std::int64_t at = 0; at < batch.count; ++at) costs_[at] = std::min(costs_[at], new_costs[at]);
  }
  nearest_.set(centers_);
  std::fill(stale_.begin(), stale_.end(), 0);
}

void BatchLearner::group_by_center(const RowList& batch) {
  moved_.clear();
  for (std::int64_t at = 0; at < batch.count; ++at) {
    if (weight(row_at(batch, at)) > 0 && sizes_[labels_[at]]++ == 0) moved_.push_back(labels_[at]);
  }
  std::int64_t total = 0;
  for (const std::int32_t slot : moved_) {
    ends_[slot] = total;
    total += sizes_[slot];
  }
  rows_.resize(total);
  weights_.resize(total);
  for (std::int64_t at = 0; at < batch.count; ++at) {
    const std::int64_t row = row_at(batch, at);
    if (weight(row) == 0) continue;
    weights_[ends_[labels_[at]]] = weight(row);
    rows_[ends_[labels_[at]]++] = static_cast<std::int32_t>(row);
  }
}

double BatchLearner::move_center(std::int32_t slot, std::vector<double>& scratch) {
  const std::int64_t cols = centers_.cols;
  const std::int64_t size = std::exchange(sizes_[slot], 0);
  const std::int64_t first = ends_[slot] - size;
  const double before = stream_.counts[slot];
  const double count = std::accumulate(&weights_[first], &weights_[first] + size, before);
  const double share = 1 / count;
  if (sparse_updates_) {
    if (before * share > (points_.metric() == CenterMetric::kCosine ? 0.6 : 1e-3)) {
      const RowList rows{&rows_[first], 0, size};
      stream_.counts[slot] =
          count * nearest_.table().update_sparse(centers_, slot, before * share, share, rows, &weights_[first]);
      return 0;
    }
    nearest_.table().flush(centers_, slot);
  }
  stale_[slot] = 1;
  double* center = centers_.row(slot);
  scratch.assign(cols + size, 0.0);
  double* mean = scratch.data();
  if (points_.suits_tile_kernel() && before > 0) {
    kernels::active().centers->add_offsets(points_.dense(), {&rows_[first], 0, size}, &weights_[first], center, mean,
                                           mean + cols);
    for (std::int64_t col = 0; col < cols; ++col) mean[col] = center[col] + (mean[col] * share);
  } else {
    std::vector<double> row;
    for (std::int64_t col = 0; col < cols; ++col) mean[col] = center[col] * (before * share);
    for (std::int64_t at = first; at < first + size; ++at) points_.add(rows_[at], weights_[at] * share, mean, row);
  }
  const double length = project_center(points_.metric(), mean, cols);
  stream_.counts[slot] = count * length;
  if (length == 0) return 0;
  const double shift = options_.tol > 0 ? squared_distance(mean, center, cols) : 0;
  std::copy_n(mean, cols, center);
  return shift;
}

// Moves centres whose count is below reassignment_ratio times the largest to random rows, using at most half of the
// batch. They restart with the smallest count among the other centres.
void BatchLearner::reassign_small_clusters(const RowList& batch) {
  std::vector<double>& counts = stream_.counts;
  const double limit = std::min(1.0, options_.reassignment_ratio) * *std::max_element(counts.begin(), counts.end());
  std::vector<std::int32_t> small;
  double min_kept_count = std::numeric_limits<double>::infinity();
  for (std::int32_t slot = 0; slot < centers_.slots(); ++slot) {
    counts[slot] < limit ? small.push_back(slot) : void(min_kept_count = std::min(min_kept_count, counts[slot]));
  }
  std::stable_sort(small.begin(), small.end(), [&](auto left, auto right) { return counts[left] < counts[right]; });
  small.resize(std::min<std::size_t>({small.size(), rows_.size(), static_cast<std::size_t>(batch.count / 2)}));
  if (small.empty()) return;
  Random random(options_.random_state, Stream::kBatches, stream_.n_steps);
  random.shuffle(rows_);
  for (std::size_t at = 0; at < small.size(); ++at) {
    if (sparse_updates_) nearest_.table().flush(centers_, small[at]);
    points_.read_as_center(rows_[at], centers_.row(small[at]));
    counts[small[at]] = min_kept_count;
    moved_.push_back(small[at]);
    stale_[small[at]] = 1;
  }
}

}  // namespace parlearn::detail
