#pragma once
#include <optional>

#include "core/run.hpp"
#include "parlearn/spectral.hpp"

namespace parlearn::detail {

struct SpectralInput {
  FeatureMatrix matrix;
  std::optional<IdMap> node_ids;
  /// The points that a caller computed `matrix` from, with a kernel of its own. The model only keeps them.
  std::optional<FeatureMatrix> kernel_points;
};

/// As fit_spectral_embedding and fit_spectral_clustering.
SpectralEmbedding fit_spectral(const SpectralInput& input, SpectralEmbeddingOptions settings, Run& run);
SpectralClustering fit_spectral(const SpectralInput& input, SpectralClusteringOptions settings, Run& run);

}  // namespace parlearn::detail
