#pragma once
#include "core/run.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

/// Throws std::invalid_argument, naming the worst place, if a checked square matrix's triangles differ by more than
/// rounding in float, or else in double, would explain. Returns about the norm of their difference over the matrix's.
double check_symmetric(const FeatureMatrix& matrix, bool holds_floats, Run& run);

}  // namespace parlearn::detail
