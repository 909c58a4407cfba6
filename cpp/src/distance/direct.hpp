#pragma once
#include "core/run.hpp"
#include "linalg/coefficients.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

/// Checks the rows, and writes their Euclidean distances to the centres, rows x centres, from float64 differences.
/// The centres are read once and nothing is prepared, so for a few rows this is quicker than the distance tile.
void write_direct_distances(const FeatureMatrix& rows, const Coefficients& centers, double* out, Run& run);

}  // namespace parlearn::detail
