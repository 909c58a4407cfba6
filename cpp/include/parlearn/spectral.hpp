#pragma once
// Embedding and clustering by the eigenvectors of a graph's Laplacian (von Luxburg, 2007).
// Models are immutable, cheap to copy, and safe to use from many threads at once. Views last as long as any copy does.
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "parlearn/feature_matrix.hpp"
#include "parlearn/id_map.hpp"
#include "parlearn/load.hpp"
#include "parlearn/run_context.hpp"
#include "parlearn/views.hpp"

namespace parlearn {

namespace detail {
struct SpectralState;
struct SpectralAccess;
}  // namespace detail

/// The label of a node that was set aside, or that has no edge to any cluster.
inline constexpr std::int32_t kNoCluster = -1;

/// What both models take. W is the matrix of affinities, less its diagonal, and D holds the row sums of |W|.
struct SpectralOptions {
  /// From points, "rbf": exp(-gamma |x - y|^2) between all pairs, or with no gamma, a Gaussian between neighbours whose
  /// width adapts to each point; "nearest_neighbors": 1 between mutual neighbours, and 1/2 between other neighbours.
  /// From a square matrix, "precomputed": its entries; "precomputed_nearest_neighbors": neighbours by its entries.
  std::string affinity = "rbf";
  std::optional<double> gamma;
  /// A point counts as its own first neighbour. Left empty, an embedding takes a tenth of the rows, kept within 10 to
  /// 100. A clustering takes 10, or with the adaptive Gaussian up to 270, where 10 would break the graph at chance
  /// gaps.
  std::optional<std::int64_t> n_neighbors;
  /// "normalized": I - (D + tau)^-1/2 W (D + tau)^-1/2.  "unnormalized": D - W.
  /// "signed_normalized" and "signed_unnormalized": the same two, where affinities may be negative (Kunegis et al.,
  /// 2010). "signed" is the latter if regularization is 0, as in an embedding by default, and otherwise the former.
  std::string laplacian = "normalized";
  /// tau, as a share of the mean degree. 0 gives the textbook operator. Left empty, it is 0 unless a precomputed graph
  /// has hubs, or its eigenvectors localize on dangling nodes; a clustering may then also compress heavy-tailed
  /// weights.
  std::optional<double> regularization;
  /// Connected components with fewer nodes are set aside. Left empty, it follows from the graph's size.
  /// If regularization is empty too, a clustering may solve without stray groups or sparse points, then attach them.
  std::optional<std::int64_t> min_component_size;
  /// The largest residual, as a share of the Laplacian's norm. Left empty, 1e-5, or 1e-10 up to 2,000 nodes.
  std::optional<double> eigen_tol;
  std::optional<std::int64_t> max_iter;  ///< The most times that the eigensolver extends its basis.
  std::uint64_t random_state = 0;
};

struct SpectralEmbeddingOptions : SpectralOptions {
  SpectralEmbeddingOptions() {
    affinity = "nearest_neighbors";
    regularization = 0;
  }

  std::int64_t n_components = 2;
  bool drop_first = true;  ///< Leave out the constant vector. The signed Laplacians have none, and drop nothing.
};

struct SpectralClusteringOptions : SpectralOptions {
  /// Left empty ("auto" in Python), it is what the eigengap suggests, from 2 to max_clusters.
  std::optional<std::int64_t> n_clusters = 8;
  std::int64_t max_clusters = 20;
  /// How many eigenvectors to cluster. Left empty, one for each cluster; so too if it is fewer, and leaves a connected
  /// component only its constant vector.
  std::optional<std::int64_t> n_components;
  /// "kmeans", "cluster_qr" (Damle, Minden and Ying, 2019) or "discretize" (Yu and Shi, 2003).
  std::string assign_labels = "kmeans";
  int n_init = 10;             ///< Starts of k-means.
  bool normalize_rows = true;  ///< Scale the embedding's rows to length 1 (Ng, Jordan and Weiss, 2002).
};

/// What a fit found in its graph.
struct GraphReport {
  bool symmetrized = false;        ///< The matrix was not symmetric, and was averaged with its transpose.
  std::int64_t n_connected = 0;    ///< Connected components, isolated nodes included.
  std::int64_t n_small = 0;        ///< Those that were set aside as too small.
  std::int64_t n_small_nodes = 0;  ///< The nodes in those.
  std::int64_t n_grouped = 0;      ///< Others, for which no eigenvector was left, and that each joined a larger one.
  /// A clustering's points lie along lines or are near-duplicates, and no clear eigengap backs the clusters.
  bool fragile = false;
};

/// What the two models share.
class SpectralModel {
 public:
  [[nodiscard]] std::int64_t n_samples() const;
  /// The columns of a new row: features, or for a precomputed matrix, one for each training node.
  [[nodiscard]] std::int64_t n_features() const;
  /// A row for each node. A node that was set aside has zeros, or if it is a point, the row of a point nearby.
  [[nodiscard]] MatrixView<const double> embedding() const;
  /// One for each column of the embedding, ascending. A clustering has a few more, to show the eigengap.
  [[nodiscard]] Span<const double> eigenvalues() const;
  /// ||L v - eigenvalue v|| for each.
  [[nodiscard]] Span<const double> residuals() const;
  /// False if a column of the embedding fell short of eigen_tol.
  [[nodiscard]] bool converged() const;
  /// The most times that the eigensolver extended its basis on any component, and at least 1.
  [[nodiscard]] std::int64_t n_iter() const;
  /// Symmetric, with its diagonal.
  [[nodiscard]] SparseView affinity_matrix() const;
  [[nodiscard]] const GraphReport& report() const;
  /// Those that the fit was given.
  [[nodiscard]] const std::optional<IdMap>& node_ids() const;

 protected:
  explicit SpectralModel(std::shared_ptr<const detail::SpectralState> state);

 private:
  friend struct detail::SpectralAccess;
  std::shared_ptr<const detail::SpectralState> state_;
};

class SpectralEmbedding : public SpectralModel {
 public:
  /// The options that it was fitted with, and the values that the fit chose.
  [[nodiscard]] const SpectralEmbeddingOptions& settings() const { return settings_; }
  /// Places new rows by Nystrom's extension, as rows x n_components. A training row gets its own place.
  [[nodiscard]] std::vector<double> transform(const FeatureMatrix& rows, const RunContext& context = {}) const;

 private:
  friend struct detail::SpectralAccess;
  SpectralEmbedding(std::shared_ptr<const detail::SpectralState> state, SpectralEmbeddingOptions settings);
  SpectralEmbeddingOptions settings_;
};

class SpectralClustering : public SpectralModel {
 public:
  /// The options that it was fitted with, and the values that the fit chose.
  [[nodiscard]] const SpectralClusteringOptions& settings() const { return settings_; }
  /// From 0 for the largest cluster, or kNoCluster.
  [[nodiscard]] Span<const std::int32_t> labels() const;
  /// The number of clusters that the widest gap in eigenvalues() points to.
  [[nodiscard]] std::int64_t suggested_n_clusters() const;
  /// If above 0, the weights had a heavy tail, and were clustered as log(1 + weight / weight_scale).
  [[nodiscard]] double weight_scale() const;
  /// Labels new rows. A training row gets its own label.
  [[nodiscard]] std::vector<std::int32_t> predict(const FeatureMatrix& rows, const RunContext& context = {}) const;

 private:
  friend struct detail::SpectralAccess;
  SpectralClustering(std::shared_ptr<const detail::SpectralState> state, SpectralClusteringOptions settings);
  SpectralClusteringOptions settings_;
};

/// `input` holds points or a square matrix, as options.affinity says. The bits are the same on any number of threads.
/// Both throw std::invalid_argument on a bad option, bad features, too few rows, or a negative affinity unless the
/// Laplacian is signed; also MemoryLimitError and Interrupted. Failure to converge is reported by the model.
[[nodiscard]] SpectralEmbedding fit_spectral_embedding(const FeatureMatrix& input,
                                                       const SpectralEmbeddingOptions& options = {},
                                                       const RunContext& context = {},
                                                       const std::optional<IdMap>& node_ids = std::nullopt);
[[nodiscard]] SpectralClustering fit_spectral_clustering(const FeatureMatrix& input,
                                                         const SpectralClusteringOptions& options = {},
                                                         const RunContext& context = {},
                                                         const std::optional<IdMap>& node_ids = std::nullopt);

void save(const SpectralEmbedding& model, const std::filesystem::path& path);
void save(const SpectralClustering& model, const std::filesystem::path& path);

template <>
[[nodiscard]] SpectralEmbedding load<SpectralEmbedding>(const std::filesystem::path& path);
template <>
[[nodiscard]] SpectralClustering load<SpectralClustering>(const std::filesystem::path& path);

}  // namespace parlearn
