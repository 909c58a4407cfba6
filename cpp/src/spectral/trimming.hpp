#pragma once
// Nodes that would mislead a clustering's eigenvectors. They are left out of the solve, and attached afterwards.
// Each function returns a flag for every node that is to be left out, or nothing.
#include <cstdint>
#include <vector>

#include "spectral/spectrum.hpp"
#include "spectral/state.hpp"

namespace parlearn::detail {

/// Groups of fewer than `least_size` nodes that hang loosely from the graph, and so hold the lowest `n_used` modes.
/// With them comes all that is then in no component of that size. With `in_spares`, the localised spare modes count
/// too, since those hide an eigengap.
NodeMask find_strays(const Network& network, const Spectrum& spectrum, std::int64_t n_used, std::int64_t least_size,
                     bool in_spares, Run& run);

/// The sparsest points of a labelled state, if the others fall into `n_clusters` pieces that have a clearly lower
/// normalised cut than its labels. The cut is the whole graph's, weighted by density, with each point in the
/// nearest piece.
NodeMask find_sparse_points(const Network& network, const SpectralState& state, std::int64_t n_clusters,
                            std::int64_t least_size, Run& run);

}  // namespace parlearn::detail
