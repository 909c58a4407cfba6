#pragma once
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "parlearn/feature_matrix.hpp"
#include "parlearn/load.hpp"
#include "parlearn/run_context.hpp"
#include "parlearn/views.hpp"

namespace parlearn {

namespace detail {
struct Clustering;
struct ClusteringAccess;
}  // namespace detail

/// Minimises the inertia: the sum over rows x of weight * cost(x, the centre c that costs least).
struct KMeansOptions {
  std::int64_t n_clusters = 8;
  /// "euclidean": |x - c|^2.  "cosine": 1 - cos(x, c).  "manhattan": sum |x - c|.
  /// "kl": sum x ln(x / c) - x + c, for x >= 0.  "itakura_saito": sum x / c - ln(x / c) - 1, for x > 0.
  std::string metric = "euclidean";
  std::string init = "k-means++";  ///< Or "random" or "random_partition". Unused if centres are given.
  /// Starts, of which the best is kept. Left empty, 1 for "k-means++" and 10 for the others.
  std::optional<int> n_init;
  int max_iter = 300;  ///< The most iterations in one run of Lloyd's algorithm.
  /// A run ends once the centres' squared moves add up to at most this times the features' mean variance.
  double tol = 1e-4;
  /// Search beyond Lloyd's local optimum, by breathing (Fritzke, 2020). Left empty, it is on unless centres are given.
  std::optional<bool> refine;
  std::uint64_t random_state = 0;
};

/// What a clustering may take besides its rows. Either may be left empty.
struct ClusterExtras {
  RealSpan sample_weight;            ///< For each row; at least 0, and not all 0.
  MatrixView<const double> centers;  ///< n_clusters x n_features, to start from.
};

/// What the k-means models share. Immutable, cheap to copy, and safe to use from many threads at once.
/// Views last as long as any copy of the model does.
class CenterModel {
 public:
  [[nodiscard]] MatrixView<const double> cluster_centers() const;  ///< n_clusters x n_features.
  [[nodiscard]] std::int64_t n_features() const;
  /// Of the training rows, as predict() gives them.
  [[nodiscard]] Span<const std::int32_t> labels() const;
  [[nodiscard]] double inertia() const;
  [[nodiscard]] int n_iter() const;
  /// How rows were assigned: "hamerly", "yinyang" or "elkan", which skip work by bounds, or "lloyd".
  [[nodiscard]] const std::string& solver() const;
  /// The inertia after each round of refinement ("search"), then after each iteration of the last run ("fit").
  [[nodiscard]] const std::vector<Progress>& history() const;

  /// For each row, the centre that costs least; of equals, the first.
  [[nodiscard]] std::vector<std::int32_t> predict(const FeatureMatrix& points, const RunContext& context = {}) const;
  /// Writes each row's cost at each centre, or for "euclidean" its root, to a matrix of rows x n_clusters.
  void transform(const FeatureMatrix& points, MatrixView<double> out, const RunContext& context = {}) const;
  void transform(const FeatureMatrix& points, MatrixView<float> out, const RunContext& context = {}) const;
  /// Minus the inertia of these rows.
  [[nodiscard]] double score(const FeatureMatrix& points, RealSpan sample_weight = {},
                             const RunContext& context = {}) const;

 protected:
  explicit CenterModel(std::shared_ptr<const detail::Clustering> state);

 private:
  friend struct detail::ClusteringAccess;
  std::shared_ptr<const detail::Clustering> state_;
};

class KMeans : public CenterModel {
 public:
  /// The options that it was fitted with, none left empty.
  [[nodiscard]] const KMeansOptions& settings() const { return settings_; }
  /// A model that predicts from other centres of the same shape. Its record of training is this one's.
  [[nodiscard]] KMeans with_centers(MatrixView<const double> centers) const;

 private:
  friend struct detail::ClusteringAccess;
  KMeans(std::shared_ptr<const detail::Clustering> state, KMeansOptions settings);
  KMeansOptions settings_;
};

/// Clusters the rows without copying them, with the same bits on any number of threads.
/// Throws std::invalid_argument on a bad option, weight or centre, bad features, a value outside the metric's domain,
/// or fewer rows than clusters; also MemoryLimitError and Interrupted.
[[nodiscard]] KMeans fit_kmeans(const FeatureMatrix& points, const KMeansOptions& options = {},
                                const RunContext& context = {}, const ClusterExtras& extras = {});

/// The rows that greedy k-means++ starts from, by squared Euclidean distance. Each is the best of `n_local_trials`
/// draws, by default 2 + ln(n_clusters). Throws as fit_kmeans does.
[[nodiscard]] std::vector<std::int32_t> kmeans_plusplus(const FeatureMatrix& points, std::int64_t n_clusters,
                                                        std::uint64_t random_state = 0, RealSpan sample_weight = {},
                                                        std::optional<int> n_local_trials = std::nullopt,
                                                        const RunContext& context = {});

void save(const KMeans& model, const std::filesystem::path& path);
template <>
[[nodiscard]] KMeans load<KMeans>(const std::filesystem::path& path);

}  // namespace parlearn
