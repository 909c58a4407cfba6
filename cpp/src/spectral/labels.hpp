#pragma once
#include <cstdint>
#include <vector>

#include "spectral/extension.hpp"
#include "spectral/spectrum.hpp"

namespace parlearn::detail {

/// Sets the state's labels from its vectors, whose columns are `modes`. `sources` is from find_sources.
void assign_labels(const LaplacianProblem& problem, const std::vector<Mode>& modes,
                   const std::vector<std::int32_t>& sources, const SpectralClusteringOptions& settings,
                   SpectralState& state, Run& run);

/// Sets the state's embedding and centres, from its vectors and labels.
void describe_clusters(const SpectralClusteringOptions& settings, SpectralState& state, Run& run);

/// Labels checked new rows.
std::vector<std::int32_t> predict_labels(const FeatureMatrix& rows, const SpectralClusteringOptions& settings,
                                         const SpectralState& state, Run& run);

}  // namespace parlearn::detail
