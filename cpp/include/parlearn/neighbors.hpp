#pragma once
// Exact nearest neighbours. Distances are worked out in float64 from the values as given, and the lower row wins a tie.
// Models keep a copy of their points. They are immutable, cheap to copy, and safe to use from many threads at once.
// Calls throw std::invalid_argument on a bad option or bad features; also MemoryLimitError and Interrupted.
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "parlearn/feature_matrix.hpp"
#include "parlearn/load.hpp"
#include "parlearn/run_context.hpp"
#include "parlearn/views.hpp"

namespace parlearn {

namespace detail {
class NeighborIndex;
struct NeighborLabels;
struct NeighborTargets;
struct NeighborsAccess;
}  // namespace detail

/// The same number of neighbours for each query, nearest first.
struct Neighbors {
  std::int64_t n_queries = 0;
  std::int64_t n_neighbors = 0;
  std::vector<std::int64_t> indices;  ///< n_queries x n_neighbors rows of the fitted points.
  std::vector<double> distances;      ///< Of the same shape.
};

/// Query q has positions offsets[q] to offsets[q + 1], nearest first.
struct RadiusNeighbors {
  std::vector<std::int64_t> offsets;
  std::vector<std::int64_t> indices;
  std::vector<double> distances;
};

/// What all the models take.
struct NeighborSearchOptions {
  std::int64_t n_neighbors = 5;
  /// "euclidean" (or "l2"), "manhattan" ("l1", "cityblock"), "chebyshev", "minkowski", "hamming", "jaccard",
  /// "haversine", of latitudes and longitudes in radians, or "cosine", which puts a row of zeros at 1 from any other.
  /// With "precomputed", points and queries are rows of distances to the points; only stored entries count, zeros too.
  /// "external" takes such queries too, but keeps the points themselves, for the caller to measure from.
  std::string metric = "euclidean";
  /// A hint: "auto", "brute", "kd_tree" or "ball_tree".
  std::string algorithm = "auto";
  /// "minkowski" is (sum w_j |a_j - b_j|^p)^(1 / p), for p > 0. No weights mean ones, and only then may p be infinite.
  double p = 2;
  std::vector<double> w;
};

struct NearestNeighborsOptions : NeighborSearchOptions {
  double radius = 1;
};

struct KNeighborsClassifierOptions : NeighborSearchOptions {
  std::string weights = "uniform";  ///< As for neighbor_weights.
};

struct KNeighborsRegressorOptions : NeighborSearchOptions {
  std::string weights = "uniform";  ///< As for neighbor_weights.
};

struct KNeighborsTransformerOptions : NeighborSearchOptions {
  std::string mode = "distance";  ///< Or "connectivity".
};

class NearestNeighbors {
 public:
  [[nodiscard]] const NearestNeighborsOptions& settings() const { return settings_; }
  [[nodiscard]] std::int64_t n_samples() const;
  [[nodiscard]] std::int64_t n_features() const;
  /// How it searches: "kd_tree", "brute", "inverted_index", "bit_scan" or "selection".
  [[nodiscard]] std::string solver() const;
  /// The fitted points. The view lasts as long as any copy of the model does.
  [[nodiscard]] FeatureMatrix points() const;

  /// Queries may be dense or sparse, whatever the fitted points are. Left at 0, `n_neighbors` is the settings'.
  [[nodiscard]] Neighbors kneighbors(const FeatureMatrix& queries, std::int64_t n_neighbors = 0,
                                     const RunContext& context = {}) const;
  /// The neighbours of each fitted point among the others.
  [[nodiscard]] Neighbors kneighbors_of_points(std::int64_t n_neighbors = 0, const RunContext& context = {}) const;

  /// The points at `radius` or nearer.
  [[nodiscard]] RadiusNeighbors radius_neighbors(const FeatureMatrix& queries, double radius,
                                                 const RunContext& context = {}) const;
  [[nodiscard]] RadiusNeighbors radius_neighbors_of_points(double radius, const RunContext& context = {}) const;
  /// The same, with a radius for each query, or one for all.
  [[nodiscard]] RadiusNeighbors radius_neighbors(const FeatureMatrix& queries, Span<const double> radii,
                                                 const RunContext& context = {}) const;
  [[nodiscard]] RadiusNeighbors radius_neighbors_of_points(Span<const double> radii,
                                                           const RunContext& context = {}) const;

 private:
  friend struct detail::NeighborsAccess;
  NearestNeighbors(NearestNeighborsOptions settings, std::shared_ptr<const detail::NeighborIndex> index);
  NearestNeighborsOptions settings_;
  std::shared_ptr<const detail::NeighborIndex> index_;
};

/// Turns rows into their links to the nearest points.
class KNeighborsTransformer {
 public:
  [[nodiscard]] const KNeighborsTransformerOptions& settings() const { return settings_; }
  [[nodiscard]] const NearestNeighbors& search() const { return search_; }
  [[nodiscard]] std::int64_t n_features() const { return search_.n_features(); }

  /// "distance" gives n_neighbors + 1 links, since a fitted point finds itself. "connectivity" gives n_neighbors, of 1.
  [[nodiscard]] Neighbors transform(const FeatureMatrix& queries, const RunContext& context = {}) const;

 private:
  friend struct detail::NeighborsAccess;
  KNeighborsTransformer(KNeighborsTransformerOptions settings, NearestNeighbors search);
  KNeighborsTransformerOptions settings_;
  NearestNeighbors search_;
};

/// A weight for each neighbour. "uniform" gives 1. "distance" gives the nearest's distance over the neighbour's own,
/// so that neighbours at distance 0, if there are any, share all the weight.
[[nodiscard]] std::vector<double> neighbor_weights(const Neighbors& neighbors, const std::string& weights,
                                                   const RunContext& context = {});

/// Lets the neighbours vote. The lowest label wins a tie.
class KNeighborsClassifier {
 public:
  [[nodiscard]] const KNeighborsClassifierOptions& settings() const { return settings_; }
  [[nodiscard]] const NearestNeighbors& search() const { return search_; }
  [[nodiscard]] std::int64_t n_features() const { return search_.n_features(); }
  [[nodiscard]] std::int64_t n_outputs() const;
  /// An output's distinct labels, ascending. The view lasts as long as any copy of the model does.
  [[nodiscard]] Span<const std::int64_t> classes(std::int64_t output = 0) const;

  /// Labels, queries x outputs.
  [[nodiscard]] std::vector<std::int64_t> predict(const FeatureMatrix& queries, const RunContext& context = {}) const;
  /// For each output, the shares of the vote, queries x classes.
  [[nodiscard]] std::vector<std::vector<double>> predict_proba(const FeatureMatrix& queries,
                                                               const RunContext& context = {}) const;

  /// The same, from neighbours that search() found and a weight for each. A query's weights must not add up to 0.
  [[nodiscard]] std::vector<std::int64_t> predict(const Neighbors& neighbors, Span<const double> weights,
                                                  const RunContext& context = {}) const;
  [[nodiscard]] std::vector<std::vector<double>> predict_proba(const Neighbors& neighbors, Span<const double> weights,
                                                               const RunContext& context = {}) const;

 private:
  friend struct detail::NeighborsAccess;
  KNeighborsClassifier(KNeighborsClassifierOptions settings, NearestNeighbors search,
                       std::shared_ptr<const detail::NeighborLabels> labels);
  KNeighborsClassifierOptions settings_;
  NearestNeighbors search_;
  std::shared_ptr<const detail::NeighborLabels> labels_;
};

/// Averages the neighbours' targets.
class KNeighborsRegressor {
 public:
  [[nodiscard]] const KNeighborsRegressorOptions& settings() const { return settings_; }
  [[nodiscard]] const NearestNeighbors& search() const { return search_; }
  [[nodiscard]] std::int64_t n_features() const { return search_.n_features(); }
  [[nodiscard]] std::int64_t n_outputs() const;

  /// Queries x outputs.
  [[nodiscard]] std::vector<double> predict(const FeatureMatrix& queries, const RunContext& context = {}) const;
  /// The same, from neighbours that search() found and a weight for each. A query's weights must not add up to 0.
  [[nodiscard]] std::vector<double> predict(const Neighbors& neighbors, Span<const double> weights,
                                            const RunContext& context = {}) const;

 private:
  friend struct detail::NeighborsAccess;
  KNeighborsRegressor(KNeighborsRegressorOptions settings, NearestNeighbors search,
                      std::shared_ptr<const detail::NeighborTargets> targets);
  KNeighborsRegressorOptions settings_;
  NearestNeighbors search_;
  std::shared_ptr<const detail::NeighborTargets> targets_;
};

[[nodiscard]] NearestNeighbors fit_nearest_neighbors(const FeatureMatrix& points,
                                                     const NearestNeighborsOptions& options = {},
                                                     const RunContext& context = {});
[[nodiscard]] KNeighborsTransformer fit_kneighbors_transformer(const FeatureMatrix& points,
                                                               const KNeighborsTransformerOptions& options = {},
                                                               const RunContext& context = {});

/// `labels` and `targets` have a row for each point, and a column for each output.
[[nodiscard]] KNeighborsClassifier fit_kneighbors_classifier(const FeatureMatrix& points,
                                                             MatrixView<const std::int64_t> labels,
                                                             const KNeighborsClassifierOptions& options = {},
                                                             const RunContext& context = {});
[[nodiscard]] KNeighborsRegressor fit_kneighbors_regressor(const FeatureMatrix& points,
                                                           MatrixView<const double> targets,
                                                           const KNeighborsRegressorOptions& options = {},
                                                           const RunContext& context = {});

/// A file holds the points alone: a loaded model arranges them for searching when it is first asked.
void save(const NearestNeighbors& model, const std::filesystem::path& path);
void save(const KNeighborsTransformer& model, const std::filesystem::path& path);
void save(const KNeighborsClassifier& model, const std::filesystem::path& path);
void save(const KNeighborsRegressor& model, const std::filesystem::path& path);

template <>
[[nodiscard]] NearestNeighbors load<NearestNeighbors>(const std::filesystem::path& path);
template <>
[[nodiscard]] KNeighborsTransformer load<KNeighborsTransformer>(const std::filesystem::path& path);
template <>
[[nodiscard]] KNeighborsClassifier load<KNeighborsClassifier>(const std::filesystem::path& path);
template <>
[[nodiscard]] KNeighborsRegressor load<KNeighborsRegressor>(const std::filesystem::path& path);

}  // namespace parlearn
