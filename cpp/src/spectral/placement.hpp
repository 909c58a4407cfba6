#pragma once
// From the modes of a spectrum to a row of coordinates for every node.
#include <cstdint>
#include <vector>

#include "spectral/spectrum.hpp"
#include "spectral/state.hpp"

namespace parlearn::detail {

/// Sets the state's vectors from the first `n_used` modes, and what it records of the solve.
void place_modes(const LaplacianProblem& problem, const Spectrum& spectrum, const std::vector<Mode>& modes,
                 std::int64_t n_used, SpectralState& state, Run& run);

/// Any mix of the components' constant vectors has eigenvalue 0. This replaces the leading columns by mixes that
/// begin with the constant and give every large component a place of its own, even if there are more than columns.
void spread_components(const LaplacianProblem& problem, Coordinates& vectors);

/// For each node, the one whose results it takes: itself, an equal point, or for a node beyond the first `n_placed`
/// components, the nearest point within them. With no points, a large component joins the smallest group so far, and
/// a small one takes kNoCluster.
std::vector<std::int32_t> find_sources(const Components& components, std::int64_t n_placed,
                                       const std::vector<std::int32_t>& first_duplicates, const NeighborIndex* points,
                                       Run& run);

/// A node with no source takes that of the node to which the strongest path of edges leads, if there is any.
void attach_by_edges(const Weights& graph, std::vector<std::int32_t>& sources, Run& run);

/// Copies each node's row from its source, and sets state.placed.
void copy_from_sources(const std::vector<std::int32_t>& sources, SpectralState& state);

}  // namespace parlearn::detail
