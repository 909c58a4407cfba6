#pragma once
#include <vector>

#include "core/run.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Returns the eigenvalues of a finite symmetric matrix, in no order, and overwrites each row with a unit eigenvector.
/// It takes O(size^3) on the calling thread, and `run` may interrupt it.
std::vector<double> diagonalize(MatrixView<double> matrix, Run& run);

}  // namespace parlearn::detail
