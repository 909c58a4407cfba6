#pragma once
#include <cstdint>

#include "parlearn/spectral.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

enum class Affinity : std::uint8_t { kLocalGaussian, kGaussian, kNeighbors, kPrecomputed, kPrecomputedNeighbors };
enum class Assignment : std::uint8_t { kKMeans, kPivots, kRotations };

struct Laplacian {
  bool normalized;
  bool is_signed;
};

// Each of these throws std::invalid_argument on an unknown name.
Affinity affinity_of(const SpectralOptions& options);
Laplacian laplacian_of(const SpectralOptions& options);
Assignment assignment_of(const SpectralClusteringOptions& options);

/// Replaces "signed": by the textbook |D| - W if regularization is 0, and otherwise by the normalized form.
void resolve_laplacian(SpectralOptions& options);

inline bool takes_points(Affinity affinity) {
  return affinity != Affinity::kPrecomputed && affinity != Affinity::kPrecomputedNeighbors;
}

void check_options(const SpectralEmbeddingOptions& options);
void check_options(const SpectralClusteringOptions& options);

template <class Visit>
void for_each_spectral_field(const Visit& visit) {
  visit("affinity", &SpectralOptions::affinity);
  visit("gamma", &SpectralOptions::gamma);
  visit("n_neighbors", &SpectralOptions::n_neighbors);
  visit("laplacian", &SpectralOptions::laplacian);
  visit("regularization", &SpectralOptions::regularization);
  visit("min_component_size", &SpectralOptions::min_component_size);
  visit("eigen_tol", &SpectralOptions::eigen_tol);
  visit("max_iter", &SpectralOptions::max_iter);
  visit("random_state", &SpectralOptions::random_state);
}

template <>
struct OptionFields<SpectralEmbeddingOptions> {
  using Options = SpectralEmbeddingOptions;
  static constexpr const char* kKind = "spectral_embedding";

  template <class Visit>
  static void for_each(const Visit& visit) {
    for_each_spectral_field(visit);
    visit("n_components", &Options::n_components);
    visit("drop_first", &Options::drop_first);
  }

  static void check_resolved(const Options& options);
};

template <>
struct OptionFields<SpectralClusteringOptions> {
  using Options = SpectralClusteringOptions;
  static constexpr const char* kKind = "spectral_clustering";

  template <class Visit>
  static void for_each(const Visit& visit) {
    for_each_spectral_field(visit);
    visit("n_clusters", &Options::n_clusters);
    visit("max_clusters", &Options::max_clusters);
    visit("n_components", &Options::n_components);
    visit("assign_labels", &Options::assign_labels);
    visit("n_init", &Options::n_init);
    visit("normalize_rows", &Options::normalize_rows);
  }

  static void check_resolved(const Options& options);
};

}  // namespace parlearn::detail
