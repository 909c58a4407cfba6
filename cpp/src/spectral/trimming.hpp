#pragma once
// Nodes that would mislead a clustering's eigenvectors. They are left out of the solve, and attached afterwards.
// Each function returns a flag for every node that is to be left out, or nothing.
#include <cstdint>
#include <vector>

#include "spectral/spectrum.hpp"
#include "spectral/state.hpp"

namespace parlearn::detail {

/// Dangling sets (Zhang and Rohe, 2018): weakly attached groups of fewer than `min_size` nodes, which capture the
/// lowest `n_used` modes. With them comes all that is then in no component of that size. With `uses_spare_modes`, the
/// localised spare modes count too, since those hide an eigengap.
NodeMask find_dangling_sets(const LaplacianProblem& problem, const Spectrum& spectrum, std::int64_t n_used,
                            std::int64_t min_size, bool uses_spare_modes, Run& run);

/// The sparsest points of a labelled state, if the others fall into `n_clusters` pieces that have a clearly lower
/// normalised cut than its labels. The cut is the whole graph's, weighted by density, with each point in the
/// nearest piece.
NodeMask find_sparse_points(const LaplacianProblem& problem, const SpectralState& state, std::int64_t n_clusters,
                            std::int64_t min_size, Run& run);

}  // namespace parlearn::detail
