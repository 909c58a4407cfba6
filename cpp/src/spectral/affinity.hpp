#pragma once
// From a caller's input to a graph.
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "spectral/state.hpp"

namespace parlearn::detail {

/// Throws MemoryLimitError if the graph of this many rows is certain not to fit.
void require_graph_memory(std::int64_t nodes, const SpectralOptions& options);

/// Sets the state's graph, points, widths, is_thin and report.symmetrized, from checked input.
/// Returns for each node the first that is the same point, which is itself unless it is a duplicate.
std::vector<std::int32_t> build_graph(const FeatureMatrix& input, const SpectralOptions& options, SpectralState& state,
                                      Run& run);

/// The mean of a list of distances, which is the bandwidth of a point's Gaussian.
double local_bandwidth(const Neighbors& lists, std::int64_t row);

/// exp(-2 distance^2 / (width * other_width)), but never 0 (Zelnik-Manor and Perona, 2004).
double local_gaussian(double distance, double width, double other_width);

}  // namespace parlearn::detail
