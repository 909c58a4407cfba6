#pragma once
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "parlearn/kmeans.hpp"

namespace parlearn {

namespace detail {
struct StreamState;
}  // namespace detail

/// Keeps each centre at the mean of all the rows that it was ever given, a batch at a time (Sculley, 2010).
struct MiniBatchKMeansOptions {
  std::int64_t n_clusters = 8;
  std::string metric = "euclidean";  ///< As in KMeansOptions, but not "manhattan", whose centres are no means.
  std::string init = "k-means++";
  std::optional<int> n_init;  ///< Left empty, 1 for "k-means++" and 3 for the others.
  int max_iter = 100;         ///< The most passes' worth of batches.
  /// If above 0, a fit ends once a batch's squared moves add up to at most this times the features' mean variance.
  double tol = 0;
  /// Start from a refined k-means of the `init_size` rows. Left empty, it is on unless centres are given.
  std::optional<bool> refine;
  std::uint64_t random_state = 0;
  std::int64_t batch_size = 1024;  ///< 1 is online k-means (MacQueen, 1967).
  bool compute_labels = true;      ///< If false, there are no labels, and the inertia is estimated from the batches.
  /// A fit ends after this many batches in which the smoothed loss did not fall. Left empty, it does not.
  std::optional<int> max_no_improvement = 10;
  /// The rows drawn for the start. Left empty, 3 batches or 10 rows a cluster, whichever is more.
  std::optional<std::int64_t> init_size;
  /// A centre whose count is below this share of the largest moves to a random row.
  double reassignment_ratio = 0.01;
};

class MiniBatchKMeans : public CenterModel {
 public:
  /// The options that it was fitted with.
  [[nodiscard]] const MiniBatchKMeansOptions& settings() const { return settings_; }
  /// The batches that it has learned from.
  [[nodiscard]] std::int64_t n_steps() const;
  /// A model with other centres of the same shape, to predict or to learn from.
  [[nodiscard]] MiniBatchKMeans with_centers(MatrixView<const double> centers) const;
  /// The model after these rows, taken as one batch, or if `batch_size` is 1, one by one. Its labels and inertia are
  /// theirs. Throws as fit_kmeans does, but takes any number of rows.
  [[nodiscard]] MiniBatchKMeans partial_fit(const FeatureMatrix& points, RealSpan sample_weight = {},
                                            const RunContext& context = {}) const;

 private:
  friend struct detail::ClusteringAccess;
  MiniBatchKMeans(std::shared_ptr<const detail::Clustering> state, MiniBatchKMeansOptions settings,
                  std::shared_ptr<const detail::StreamState> stream);
  MiniBatchKMeansOptions settings_;
  std::shared_ptr<const detail::StreamState> stream_;
};

/// Learns from batches drawn in proportion to weight, with the same bits on any number of threads.
/// Throws as fit_kmeans does.
[[nodiscard]] MiniBatchKMeans fit_mini_batch_kmeans(const FeatureMatrix& points,
                                                    const MiniBatchKMeansOptions& options = {},
                                                    const RunContext& context = {}, const ClusterExtras& extras = {});

/// Starts on a stream with its first rows, and goes on by partial_fit. If they are fewer than the clusters, the centres
/// left over wait for later rows.
[[nodiscard]] MiniBatchKMeans start_mini_batch_kmeans(const FeatureMatrix& points,
                                                      const MiniBatchKMeansOptions& options = {},
                                                      const RunContext& context = {}, const ClusterExtras& extras = {});

void save(const MiniBatchKMeans& model, const std::filesystem::path& path);
template <>
[[nodiscard]] MiniBatchKMeans load<MiniBatchKMeans>(const std::filesystem::path& path);

}  // namespace parlearn
