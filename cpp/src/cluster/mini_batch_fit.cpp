// The mini-batch k-means fit and partial_fit: initialization on a sample, the batch loop and its stopping rules.
#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "cluster/batch_learner.hpp"
#include "cluster/kmeans_solver.hpp"
#include "cluster/partition.hpp"
#include "cluster/seeding.hpp"
#include "core/feature_rows.hpp"
#include "core/pass_log.hpp"

namespace parlearn {
namespace detail {
namespace {

constexpr int kRandomBatchStarts = 3;
constexpr double kStartEffort = 0.2;
// The loss of fewer rows is too noisy for the stopping rule, so small batches are averaged in groups. Not tuned.
constexpr std::int64_t kMinRowsPerLoss = 256;

using Options = MiniBatchKMeansOptions;

KMeansOptions start_options(const Options& options) {
  KMeansOptions start;
  start.n_clusters = options.n_clusters;
  start.metric = options.metric;
  start.init = options.init;
  start.n_init = options.n_init;
  start.refine = options.refine;
  start.random_state = options.random_state;
  return start;
}

Options resolve_batch_options(Options options, const ClusterExtras& extras) {
  OptionFields<Options>::check_resolved(options);
  const KMeansOptions start = resolve_options(start_options(options), has_centers(extras), kRandomBatchStarts);
  options.n_init = start.n_init;
  options.refine = start.refine;
  return options;
}

Points checked_points(const FeatureMatrix& rows, const Options& options, RealSpan weights, Run& run) {
  require_center_memory(options.n_clusters, rows.cols());
  check_features(rows, "X", run);
  // Weighted rows are drawn in another way, so weights of 1 must count as none.
  bool is_unit = weights.size() == rows.rows();
  for (std::int64_t row = 0; is_unit && row < weights.size(); ++row) is_unit = weights[row] == 1;
  return {rows, center_metric(options.metric), is_unit ? RealSpan() : weights, run};
}

// The best of the starts on a sample. They are compared as they are, or if `refine`, after k-means.
Centers starting_centers(const Points& points, const Options& options, const ClusterExtras& extras, Run& run) {
  std::optional<Centers> given = given_centers(extras, options.n_clusters, points);
  if (given && !*options.refine) return std::move(*given);
  const std::int64_t default_size = std::max(3 * std::min(options.batch_size, points.rows()), 10 * options.n_clusters);
  std::int64_t size = options.init_size.value_or(std::max(default_size, 3 * Options().batch_size));
  if (size < options.n_clusters) size = 3 * options.n_clusters;
  std::unique_ptr<Sample> sample;
  if (size < points.rows()) {
    std::vector<std::int32_t> rows = random_rows(points, size, options.random_state, run);
    std::sort(rows.begin(), rows.end());
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    // If every row with weight was drawn, the draw says nothing of the weights.
    std::vector<double> weights(static_cast<std::int64_t>(rows.size()) < size ? rows.size() : 0);
    for (std::size_t at = 0; at < weights.size(); ++at) weights[at] = points.weight(rows[at]);
    sample = std::make_unique<Sample>(points, std::move(rows), std::move(weights), run);
  }
  const Points& init_points = sample ? sample->points() : points;
  if (*options.refine) {
    KMeansOptions start = start_options(options);
    start.tol = 0;
    start.max_iter = 12;
    return Centers(solve_kmeans(init_points, start, std::move(given), run, false, kStartEffort).center_view());
  }
  Initializer initializer(init_points, options.n_clusters, options.random_state, run);
  Centers best;
  double least = 0;
  for (int start = 0; start < *options.n_init; ++start) {
    Centers centers = initializer.next(choose("init", kSeedings, options.init));
    const double inertia = *options.n_init > 1 ? inertia_of(init_points, centers, run) : 0;
    if (start > 0 && inertia >= least) continue;
    least = inertia;
    best = std::move(centers);
  }
  return best;
}

// Draws rows in proportion to their weights, with replacement.
class BatchSampler {
 public:
  BatchSampler(const Points& points, std::int64_t size, std::uint64_t seed)
      : n_rows_(points.rows()), random_(seed, Stream::kBatches), rows_(size), total_(static_cast<double>(n_rows_)) {
    if (!points.is_weighted()) return;
    cumulative_weights_ = Buffer<double>(n_rows_);
    total_ = 0;
    for (std::int64_t row = 0; row < n_rows_; ++row) cumulative_weights_[row] = total_ += points.weight(row);
  }

  [[nodiscard]] double total_weight() const { return total_; }

  RowList next() {
    for (std::int32_t& row : rows_) {
      row = cumulative_weights_.empty() ? random_.below(n_rows_)
                                        : std::lower_bound(cumulative_weights_.begin(), cumulative_weights_.end(),
                                                           (1 - random_.uniform()) * total_) -
                                              cumulative_weights_.begin();
    }
    return list_of(rows_);
  }

 private:
  std::int64_t n_rows_;
  Random random_;
  std::vector<std::int32_t> rows_;
  double total_;
  Buffer<double> cumulative_weights_;
};

// An exponential average of the batches' losses, over about half a pass.
class SmoothedLoss {
 public:
  SmoothedLoss(std::int64_t batch_size, std::int64_t n_rows)
      : group_((std::min(kMinRowsPerLoss, n_rows) + batch_size - 1) / batch_size),
        rate_(std::min(1.0, 2.0 * static_cast<double>(group_ * batch_size) / static_cast<double>(n_rows + 1))) {}

  void add(double loss) {
    sum_ += loss;
    if (++n_seen_ % group_ != 0) return;
    const double mean = std::exchange(sum_, 0) / static_cast<double>(group_);
    // The first batches measure only the start.
    value_ = n_seen_ <= 2 * group_ ? mean : value_ + (rate_ * (mean - value_));
    n_stalled_ = n_seen_ <= 2 * group_ || value_ < least_ ? 0 : n_stalled_ + 1;
    if (n_stalled_ == 0) least_ = value_;
  }

  [[nodiscard]] double value() const { return n_seen_ < group_ ? sum_ / static_cast<double>(n_seen_) : value_; }
  [[nodiscard]] std::int64_t n_stalled() const { return n_stalled_; }

 private:
  std::int64_t group_;
  double rate_;
  std::int64_t n_seen_ = 0;
  std::int64_t n_stalled_ = 0;
  double sum_ = 0;
  double value_ = 0;
  double least_ = 0;
};

MiniBatchKMeans publish(BatchLearner& learner, const Options& options, Centers& centers, StreamState& stream,
                        Clustering found) {
  learner.finish();
  if (options.compute_labels) found.inertia = learner.label_all(found.labels);
  found.metric = options.metric;
  found.n_features = centers.cols;
  found.centers = std::move(centers.values);
  found.solver = options.batch_size == 1 ? "online" : "mini_batch";
  return ClusteringAccess::publish(std::move(found), options, std::move(stream));
}

MiniBatchKMeans learn_from(const Points& points, const Options& options, Centers centers, StreamState stream,
                           Clustering found, Run& run) {
  const std::int64_t size = options.batch_size == 1 ? 1 : points.rows();
  BatchLearner learner(points, options, size, true, centers, stream, run);
  found.inertia = 0;
  for (std::int64_t first = 0; first < points.rows(); first += size) {
    double weight = 0;
    for (std::int64_t row = first; row < first + size; ++row) weight += points.weight(row);
    found.inertia += cost_scale(points.metric()) * weight * learner.learn({nullptr, first, size}).loss;
    run.check_interrupt();
  }
  return publish(learner, options, centers, stream, std::move(found));
}

}  // namespace

void OptionFields<MiniBatchKMeansOptions>::check_resolved(const Options& options) {
  OptionFields<KMeansOptions>::check_resolved(start_options(options));
  if (center_metric(options.metric) == CenterMetric::kManhattan) {
    throw std::invalid_argument("metric 'manhattan' needs medians, which batches cannot keep up; use KMeans");
  }
  check_at_least_one("max_iter", options.max_iter);
  check_nonnegative("tol", options.tol);
  check_at_least_one("batch_size", static_cast<double>(options.batch_size));
  check_nonnegative("max_no_improvement", options.max_no_improvement);
  check_at_least_one("init_size", static_cast<double>(options.init_size.value_or(1)));
  check_nonnegative("reassignment_ratio", options.reassignment_ratio);
}

MiniBatchKMeans ClusteringAccess::with_settings(MiniBatchKMeans model, const Options& options) {
  OptionFields<Options>::check_resolved(options);
  Options& settings = model.settings_;
  if (options.n_clusters != settings.n_clusters || options.metric != settings.metric) {
    throw std::invalid_argument("n_clusters and metric cannot change between calls of partial_fit; fit starts afresh");
  }
  settings.batch_size = options.batch_size;
  settings.compute_labels = options.compute_labels;
  settings.reassignment_ratio = options.reassignment_ratio;
  return model;
}

}  // namespace detail

using namespace detail;

MiniBatchKMeans fit_mini_batch_kmeans(const FeatureMatrix& points, const MiniBatchKMeansOptions& options,
                                      const RunContext& context, const ClusterExtras& extras) {
  Run run(context);
  const Options settings = resolve_batch_options(options, extras);
  const Points rows = checked_points(points, settings, extras.sample_weight, run);
  require_rows(rows.rows(), settings.n_clusters);
  rows.require_weight(run);
  // Moves are measured in the features' units, whatever the metric.
  const CenterMetric shift_metric = is_squared_distance(rows.metric()) ? rows.metric() : CenterMetric::kEuclidean;
  const double min_shift =
      settings.tol > 0 ? settings.tol * mean_variance({points, shift_metric, extras.sample_weight, run}, run) : 0;
  Centers centers = starting_centers(rows, settings, extras, run);
  StreamState stream{std::vector<double>(settings.n_clusters), 0, settings.n_clusters, 0};

  const std::int64_t size = std::min(settings.batch_size, rows.rows());
  const std::int64_t max_steps = settings.max_iter * rows.rows() / size;
  BatchSampler batches(rows, size, settings.random_state);
  BatchLearner learner(rows, settings, size, false, centers, stream, run);
  SmoothedLoss loss(size, rows.rows());
  Clustering found;
  for (bool done = false; !done; run.check_interrupt()) {
    const BatchLearner::Step step = learner.learn(batches.next());
    loss.add(step.loss);
    const bool has_converged = settings.tol > 0 && stream.n_steps > 1 && step.shift <= min_shift;
    const bool stalls = settings.max_no_improvement && loss.n_stalled() >= std::max(1, *settings.max_no_improvement);
    done = stream.n_steps >= max_steps || has_converged || stalls;
    if (!done && stream.n_steps * size < (found.n_iter + 1) * rows.rows()) continue;
    found.inertia = cost_scale(rows.metric()) * loss.value() * batches.total_weight();
    log_pass({"fit", ++found.n_iter, settings.max_iter, 0, found.inertia, std::nullopt}, found.history, run);
  }
  found.n_iter = static_cast<int>(((stream.n_steps * size) + rows.rows() - 1) / rows.rows());
  // Each row of a batch stood for the mean weight, which later rows must be measured against.
  for (double& count : stream.counts) count *= batches.total_weight() / static_cast<double>(rows.rows());
  return publish(learner, settings, centers, stream, std::move(found));
}

MiniBatchKMeans start_mini_batch_kmeans(const FeatureMatrix& points, const MiniBatchKMeansOptions& options,
                                        const RunContext& context, const ClusterExtras& extras) {
  Run run(context);
  const Options settings = resolve_batch_options(options, extras);
  const Points rows = checked_points(points, settings, extras.sample_weight, run);
  rows.require_weight(run);
  StreamState stream{std::vector<double>(settings.n_clusters), 0, settings.n_clusters, 0};
  if (rows.rows() >= settings.n_clusters || has_centers(extras)) {
    return learn_from(rows, settings, starting_centers(rows, settings, extras, run), std::move(stream), {}, run);
  }
  const auto first = static_cast<std::int32_t>(rows.first_with_weight());
  stream.n_placed = 1;
  Centers centers = centers_at(rows, std::vector<std::int32_t>(settings.n_clusters, first), run);
  return learn_from(rows, settings, std::move(centers), std::move(stream), {}, run);
}

MiniBatchKMeans::MiniBatchKMeans(std::shared_ptr<const Clustering> state, MiniBatchKMeansOptions settings,
                                 std::shared_ptr<const StreamState> stream)
    : CenterModel(std::move(state)), settings_(std::move(settings)), stream_(std::move(stream)) {}

std::int64_t MiniBatchKMeans::n_steps() const { return stream_->n_steps; }

MiniBatchKMeans MiniBatchKMeans::with_centers(MatrixView<const double> centers) const {
  StreamState stream = *stream_;
  stream.n_placed = settings_.n_clusters;
  return ClusteringAccess::publish(detail::with_centers(ClusteringAccess::state(*this), centers), settings_, stream);
}

MiniBatchKMeans MiniBatchKMeans::partial_fit(const FeatureMatrix& points, RealSpan sample_weight,
                                             const RunContext& context) const {
  Run run(context);
  check_features(points, n_features(), "X", run);
  const Points rows(points, center_metric(settings_.metric), sample_weight, run);
  Clustering found;
  found.n_iter = n_iter();
  found.history = history();
  return learn_from(rows, settings_, Centers(cluster_centers()), *stream_, std::move(found), run);
}

}  // namespace parlearn
