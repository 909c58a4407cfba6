// The k-means fit: initialization, optional refinement by breathing k-means, and a final run of Lloyd's algorithm.
#include "cluster/kmeans_fit.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <utility>

#include "cluster/breathing.hpp"
#include "cluster/hartigan.hpp"
#include "cluster/kmeans_solver.hpp"
#include "cluster/kmeans_state.hpp"
#include "cluster/lloyd.hpp"
#include "cluster/seeding.hpp"
#include "core/agreement.hpp"
#include "core/feature_rows.hpp"
#include "core/pass_log.hpp"
#include "ranks/ranks.hpp"
#include "support/message.hpp"

namespace parlearn {
namespace detail {
namespace {

constexpr int kRandomStarts = 10;
// Starts are compared, and breathing begins, on a sample of this many rows for each cluster.
constexpr std::int64_t kSampledPerCluster = 128;
// It has at least kMinSampleSize rows, or if they are wide, at least these.
constexpr std::int64_t kMinSampleSize = 8192;
constexpr std::int64_t kMinWideSampleSize = 2048;
constexpr std::int64_t kMinWideSampledPerCluster = 256;
// Budgets for breathing, in Lloyd iterations. They trade time for loss; no fit of them is recorded.
constexpr double kSampleBudget = 200;
constexpr double kFullDataBudget = 300;
constexpr double kBudgetAfterSample = 60;
constexpr double kMaxBudgetAfterSample = 128;  // the budget is n_clusters / 2, up to this
// Each stage stops when an iteration lowers the loss by less than this fraction.
constexpr double kCoarseGain = 1e-4;
constexpr double kFineGain = 1e-5;
constexpr double kFinalGain = 1e-8;
constexpr double kFinalRelaxation = 1.85;
constexpr int kPlainSteps = 10;  // of max_iter, kept for after the over-relaxed ones

// The next constants were chosen on Fashion-MNIST, and on blobs and synthetic embeddings of 64 to 768 columns.
constexpr double kColsOfCheapIterations = 32;
constexpr double kMaxPriceOfCoarseWork = 4;
constexpr double kFinalGainForPrice = 0.1;  // times tol
constexpr int kIterationsInCycle = 8;
constexpr double kMinPatience = 12;
constexpr double kHartiganGain = 1e-3;
constexpr std::int64_t kMinHartiganCols = 48;
constexpr std::int64_t kMinHartiganClusters = 64;  // with fewer, its serial moves would outweigh the parallel search

// The cost of a late iteration, relative to one in few dimensions. There, bounds let it skip nearly every row. With
// more columns distances concentrate, and bounds prune less and less, so an iteration must gain more to be worth
// making.
double iteration_price(const Points& points) {
  return points.suits_tile_kernel() ? std::max(1.0, static_cast<double>(points.cols()) / kColsOfCheapIterations) : 1;
}

class Fit {
 public:
  Fit(const Points& points, const KMeansOptions& options, Run& run, bool reports)
      : points_(points), options_(options), run_(run), reports_(reports), price_(iteration_price(points)) {}

  Clustering plain(std::optional<Centers> given) {
    if (given) return finish(make_partition(points_, std::move(*given), run_));
    std::optional<Initializer> initializer(std::in_place, points_, options_.n_clusters, options_.random_state, run_);
    Clustering best;
    for (int start = 0; start < *options_.n_init; ++start) {
      Centers centers = initializer->next(seeding());
      if (start + 1 == *options_.n_init) initializer.reset();
      Clustering found = finish(make_partition(points_, std::move(centers), run_));
      if (start == 0 || found.inertia < best.inertia * (1 - 1e-12)) best = std::move(found);
    }
    return best;
  }

  Clustering refined(std::optional<Centers> given, double effort) {
    Random random(options_.random_state, Stream::kRefinement);
    bool is_sampled = false;
    if (!given) {
      Initializer initializer(points_, options_.n_clusters, options_.random_state, run_);
      const auto sample = initializer.sample(sample_size(), price_ > 1 ? 3 : 4);
      given = best_start(initializer, sample ? sample->points() : points_);
      is_sampled = sample != nullptr;
      if (is_sampled) {
        const std::unique_ptr<Partition> on_sample = prepare(sample->points(), std::move(*given), false);
        breathing_kmeans(*on_sample, breathing_limits(effort * kSampleBudget, kMinPatience), random.next());
        given = std::move(on_sample->centers);
        given->compact();
      }
    }
    const auto n_clusters = static_cast<double>(options_.n_clusters);
    const double after_sample = std::clamp(n_clusters / 2, kBudgetAfterSample, kMaxBudgetAfterSample);
    BreathingLimits limits = is_sampled
                                 ? breathing_limits(effort * after_sample, std::min(kMinPatience, n_clusters / 8))
                                 : breathing_limits(effort * kFullDataBudget, kMinPatience);
    limits.runs_longer = is_sampled;
    if (is_sampled && limits.patience == 0) {
      std::unique_ptr<Partition> partition = make_partition(points_, std::move(*given), run_);
      partition->assign();
      run_lloyd(*partition, {1});
      return finish(std::move(partition), true);
    }

    const bool by_hartigan = !is_sampled && suits_hartigan();
    // Cycles of Lloyd's algorithm improve on Hartigan's result only where they mend a real fault.
    if (by_hartigan) limits.patience = std::min(limits.patience, kIterationsInCycle);
    std::unique_ptr<Partition> partition = prepare(points_, std::move(*given), by_hartigan);
    const double before = partition->loss();
    breathing_kmeans(*partition, limits, random.next(), [&](double loss) {
      const int cycle = static_cast<int>(history_.size()) + 1;
      log("search", cycle, std::max(cycle, limits.budget / kIterationsInCycle), loss);
    });
    if (!by_hartigan) {
      run_over_relaxed_lloyd(*partition, options_.max_iter, kFineGain * price_ / (effort * effort));
    } else if (partition->loss() < before * (1 - kFineGain)) {
      run_hartigan(*partition, options_.max_iter, kHartiganGain);
    }
    return finish(std::move(partition), true);
  }

 private:
  [[nodiscard]] Seeding seeding() const { return choose("init", kSeedings, options_.init); }

  [[nodiscard]] std::int64_t sample_size() const {
    const auto affordable = static_cast<std::int64_t>(kMinSampleSize / price_);
    const std::int64_t least =
        std::max({affordable, kMinWideSampleSize, kMinWideSampledPerCluster * options_.n_clusters});
    return std::max(std::min(least, kMinSampleSize), kSampledPerCluster * options_.n_clusters);
  }

  [[nodiscard]] double coarse_gain() const { return kCoarseGain * std::min(price_, kMaxPriceOfCoarseWork); }

  [[nodiscard]] bool suits_hartigan() const {
    return run_.ranks().is_single() && points_.suits_tile_kernel() && points_.cols() >= kMinHartiganCols &&
           options_.n_clusters >= kMinHartiganClusters;
  }

  // The dearer an iteration, the sooner breathing gives up on cycles that gain little.
  [[nodiscard]] BreathingLimits breathing_limits(double budget, double least_patience) const {
    BreathingLimits limits{options_.max_iter, static_cast<int>(budget)};
    if (price_ == 1) return limits;
    const double patience = std::min<double>(options_.max_iter, std::max(least_patience, budget / price_));
    limits.patience = patience < kIterationsInCycle ? 0 : static_cast<int>(patience);
    limits.min_gain = coarse_gain();
    return limits;
  }

  Centers best_start(Initializer& initializer, const Points& evaluation_points) {
    if (*options_.n_init == 1) return initializer.next(seeding());
    Centers best;
    double least = std::numeric_limits<double>::infinity();
    for (int start = 0; start < *options_.n_init; ++start) {
      const std::unique_ptr<Partition> partition = make_partition(evaluation_points, initializer.next(seeding()), run_);
      partition->assign();
      run_over_relaxed_lloyd(*partition, options_.max_iter, kCoarseGain);
      if (start > 0 && partition->loss() >= least) continue;
      least = partition->loss();
      best = std::move(partition->centers);
    }
    return best;
  }

  // A partition near a local optimum, with spare slots for breathing.
  std::unique_ptr<Partition> prepare(const Points& points, Centers centers, bool by_hartigan) {
    centers.add_spare_slots(breath_depth(options_.n_clusters));
    std::unique_ptr<Partition> partition = make_partition(points, std::move(centers), run_);
    partition->assign();
    if (by_hartigan) {
      run_hartigan(*partition, options_.max_iter, kHartiganGain);
    } else {
      run_over_relaxed_lloyd(*partition, options_.max_iter, coarse_gain());
    }
    return partition;
  }

  void log(const char* stage, int iteration, int most, double loss) {
    Progress progress{stage, iteration, most, run_.seconds(), cost_scale(points_.metric()) * loss, std::nullopt};
    reports_ ? log_pass(std::move(progress), history_, run_) : history_.push_back(std::move(progress));
  }

  // The run of Lloyd's algorithm to which `tol` and `max_iter` apply.
  Clustering finish(std::unique_ptr<Partition> partition, bool is_refined = false) {
    if (!is_refined) partition->assign();
    if (!limits_) limits_ = lloyd_limits(*partition, options_.max_iter, options_.tol);
    const double min_gain =
        std::max(limits_->min_gain, is_refined ? options_.tol * (price_ - 1) * kFinalGainForPrice : 0);
    Clustering found;
    const auto count = [&] { log("fit", ++found.n_iter, options_.max_iter, partition->loss()); };
    // Data without clear clusters converges slowly, over hundreds of iterations, which over-relaxation shortens.
    if (is_refined && partition->supports_over_relaxation() && options_.max_iter > kPlainSteps) {
      const double min_shift = kFinalRelaxation * kFinalRelaxation * limits_->min_shift;
      run_lloyd(*partition, {options_.max_iter - kPlainSteps, min_shift, std::max(min_gain, kFinalGain)},
                kFinalRelaxation, count);
    }
    run_lloyd(*partition, {options_.max_iter - found.n_iter, limits_->min_shift, min_gain}, 1, count);
    fill_empty_clusters(*partition);
    found.metric = options_.metric;
    found.n_features = points_.cols();
    found.solver = partition->solver();
    found.history = std::exchange(history_, {});
    found.labels = std::move(partition->labels);
    const std::vector<std::int32_t> numbers = partition->centers.compact();
    found.centers = std::move(partition->centers.values);
    const std::int64_t grain = grain_for(1);
    const double zero_row_weight =
        run_.sum((points_.rows() + grain - 1) / grain, [&](std::int64_t range, int /*thread*/) {
          double total = 0;
          for (std::int64_t row = range * grain; row < std::min(points_.rows(), (range + 1) * grain); ++row) {
            found.labels[row] = points_.is_zero_row(row) ? 0 : numbers[found.labels[row]];
            if (points_.is_zero_row(row)) total += points_.given_weight(row);
          }
          return total;
        });
    found.inertia = (cost_scale(points_.metric()) * partition->loss()) + run_.ranks().sum(zero_row_weight);
    return found;
  }

  const Points& points_;
  const KMeansOptions& options_;
  Run& run_;
  bool reports_;
  double price_;
  std::optional<LloydLimits> limits_;
  std::vector<Progress> history_;
};

void require_same_start(const std::optional<Centers>& given, Ranks& ranks) {
  ranks.require_same("init", given ? "given centers" : "a method");
  if (!given) return;
  std::vector<double> first = given->values;
  ranks.broadcast(first.data(), given->slots() * given->cols);
  if (first == given->values) return;
  throw std::invalid_argument("init must be the same on every rank, but the centers on rank " +
                              std::to_string(ranks.rank()) + " are not those on rank 0");
}

// All ranks must pass the same options, and a metric whose centres can be computed from sums.
void require_consistent_options(const KMeansOptions& settings, const std::optional<Centers>& given, Ranks& ranks) {
  require_same_start(given, ranks);
  require_same_fields(settings, ranks);
  if (center_metric(settings.metric) != CenterMetric::kManhattan) return;
  throw std::invalid_argument(
      "metric 'manhattan' cannot run on several ranks, since its centers are medians; use one process, or another "
      "metric");
}

}  // namespace

KMeansOptions resolve_options(KMeansOptions options, bool has_centers, int random_starts) {
  OptionFields<KMeansOptions>::check_resolved(options);
  const bool is_greedy = choose("init", kSeedings, options.init) == Seeding::kPlusPlus;
  options.n_init = has_centers ? 1 : options.n_init.value_or(is_greedy ? 1 : random_starts);
  options.refine = options.refine.value_or(!has_centers);
  return options;
}

void OptionFields<KMeansOptions>::check_resolved(const KMeansOptions& options) {
  check_at_least_one("n_clusters", static_cast<double>(options.n_clusters));
  center_metric(options.metric);
  choose("init", kSeedings, options.init);
  check_at_least_one("n_init", options.n_init);
  check_at_least_one("max_iter", options.max_iter);
  check_nonnegative("tol", options.tol);
}

void require_rows(std::int64_t n_rows, std::int64_t n_clusters) {
  if (n_rows >= n_clusters) return;
  throw std::invalid_argument("X has too few rows: n_samples=" + std::to_string(n_rows) +
                              " should be >= n_clusters=" + std::to_string(n_clusters));
}

void require_center_memory(std::int64_t n_clusters, std::int64_t cols) {
  // The centres, their sums or their table, and the best so far; and for each, its counts and lists.
  require_memory(static_cast<double>(n_clusters) * ((32 * static_cast<double>(cols)) + 512),
                 option("n_clusters", std::to_string(n_clusters)) + " with " + std::to_string(cols) + " features");
}

std::optional<Centers> given_centers(const ClusterExtras& extras, std::int64_t n_clusters, const Points& points) {
  if (!has_centers(extras)) return std::nullopt;
  return checked_centers(extras.centers, n_clusters, points.cols(), points.metric(), "init");
}

Clustering solve_kmeans(const Points& points, const KMeansOptions& options, std::optional<Centers> given, Run& run,
                        bool reports, double effort) {
  Fit fit(points, options, run, reports);
  // The other metrics have no bounds, so their late iterations are no cheaper than the first.
  if (!is_squared_distance(points.metric())) effort /= 2;
  return *options.refine && options.n_clusters > 1 ? fit.refined(std::move(given), effort)
                                                   : fit.plain(std::move(given));
}

Clustering cluster_rows(const FeatureMatrix& rows, const KMeansOptions& options, const ClusterExtras& extras, Run& run,
                        bool reports) {
  const KMeansOptions settings = resolve_options(options, has_centers(extras), kRandomStarts);
  require_center_memory(settings.n_clusters, rows.cols());
  const FeatureMatrix part = check_local_rows(rows, "X", run);
  require_rows(run.ranks().sum(part.rows()), settings.n_clusters);
  const Points points(part, center_metric(settings.metric), extras.sample_weight, run);
  points.require_weight(run);
  std::optional<Centers> given = given_centers(extras, settings.n_clusters, points);
  if (!run.ranks().is_single()) require_consistent_options(settings, given, run.ranks());
  return solve_kmeans(points, settings, std::move(given), run, reports);
}

KMeans fit_kmeans_part(Transport* transport, const FeatureMatrix& part, const KMeansOptions& options,
                       const RunContext& context, const ClusterExtras& extras) {
  Run run(context, transport);
  KMeansOptions settings;
  Clustering found;
  run.ranks().collective_scope("fit_kmeans", [&] {
    settings = resolve_options(options, has_centers(extras), kRandomStarts);
    found = cluster_rows(part, settings, extras, run, true);
  });
  return ClusteringAccess::publish(std::move(found), settings);
}

}  // namespace detail

KMeans fit_kmeans(const FeatureMatrix& points, const KMeansOptions& options, const RunContext& context,
                  const ClusterExtras& extras) {
  return detail::fit_kmeans_part(nullptr, points, options, context, extras);
}

std::vector<std::int32_t> kmeans_plusplus(const FeatureMatrix& points, std::int64_t n_clusters,
                                          std::uint64_t random_state, RealSpan sample_weight,
                                          std::optional<int> n_local_trials, const RunContext& context) {
  detail::Run run(context);
  detail::check_at_least_one("n_clusters", static_cast<double>(n_clusters));
  detail::check_at_least_one("n_local_trials", n_local_trials);
  detail::check_features(points, "X", run);
  detail::require_rows(points.rows(), n_clusters);
  const detail::Points rows(points, detail::CenterMetric::kEuclidean, sample_weight, run);
  rows.require_weight(run);
  return detail::Initializer(rows, n_clusters, random_state, run).plus_plus(n_local_trials);
}

}  // namespace parlearn
