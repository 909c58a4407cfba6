#include "spectral/settings.hpp"

#include <array>
#include <stdexcept>

#include "support/option_checks.hpp"

namespace parlearn::detail {
namespace {

constexpr std::array<Choice<Affinity>, 4> kAffinities{
    {{"rbf", Affinity::kGaussian},
     {"nearest_neighbors", Affinity::kNeighbors},
     {"precomputed", Affinity::kPrecomputed},
     {"precomputed_nearest_neighbors", Affinity::kPrecomputedNeighbors}}};

constexpr std::array<Choice<Laplacian>, 5> kLaplacians{{{"normalized", {true, false}},
                                                        {"unnormalized", {false, false}},
                                                        {"signed", {true, true}},  // but see resolve_laplacian
                                                        {"signed_normalized", {true, true}},
                                                        {"signed_unnormalized", {false, true}}}};

constexpr std::array<Choice<Assignment>, 3> kAssignments{
    {{"kmeans", Assignment::kKMeans}, {"cluster_qr", Assignment::kPivots}, {"discretize", Assignment::kRotations}}};

// Beyond this, the eigenvalues all round to 1.
constexpr double kLargestRegularization = 1000;

void check_shared(const SpectralOptions& options) {
  affinity_of(options);
  check_nonnegative("gamma", options.gamma);
  check_at_least_one("n_neighbors", options.n_neighbors);
  check_nonnegative("regularization", options.regularization);
  check_at_least_one("min_component_size", options.min_component_size);
  check_fraction("eigen_tol", options.eigen_tol);
  check_at_least_one("max_iter", options.max_iter);
  if (options.regularization > kLargestRegularization) {
    throw std::invalid_argument("regularization is a share of the mean degree, and must be at most 1000");
  }
  if (!laplacian_of(options).normalized && options.regularization > 0.0) {
    throw std::invalid_argument("regularization must be 0 with laplacian='" + options.laplacian +
                                "', which does not divide by the degrees");
  }
}

void check_chosen(const SpectralOptions& options) {
  if (!options.n_neighbors || !options.regularization) {
    throw std::invalid_argument("n_neighbors and regularization must be set");
  }
}

}  // namespace

Affinity affinity_of(const SpectralOptions& options) {
  const Affinity affinity = choose("affinity", kAffinities, options.affinity);
  return affinity == Affinity::kGaussian && !options.gamma ? Affinity::kLocalGaussian : affinity;
}

Laplacian laplacian_of(const SpectralOptions& options) { return choose("laplacian", kLaplacians, options.laplacian); }

void resolve_laplacian(SpectralOptions& options) {
  if (options.laplacian != "signed") return;
  options.laplacian = options.regularization == 0.0 ? "signed_unnormalized" : "signed_normalized";
}

Assignment assignment_of(const SpectralClusteringOptions& options) {
  return choose("assign_labels", kAssignments, options.assign_labels);
}

void check_options(const SpectralEmbeddingOptions& options) {
  check_shared(options);
  check_at_least_one("n_components", options.n_components);
}

void check_options(const SpectralClusteringOptions& options) {
  check_shared(options);
  check_at_least_one("n_clusters", options.n_clusters);
  check_at_least_one("n_components", options.n_components);
  check_at_least_one("n_init", options.n_init);
  if (options.max_clusters < 2) throw std::invalid_argument("max_clusters must be at least 2");
  if (assignment_of(options) != Assignment::kKMeans && options.n_components &&
      options.n_components != options.n_clusters) {
    throw std::invalid_argument("assign_labels='" + options.assign_labels +
                                "' makes a cluster for each eigenvector, so n_components must equal n_clusters");
  }
}

void OptionFields<SpectralEmbeddingOptions>::check_resolved(const Options& options) {
  check_options(options);
  check_chosen(options);
}

void OptionFields<SpectralClusteringOptions>::check_resolved(const Options& options) {
  check_options(options);
  check_chosen(options);
  if (!options.n_clusters || !options.n_components) {
    throw std::invalid_argument("n_clusters and n_components must be set");
  }
}

}  // namespace parlearn::detail
