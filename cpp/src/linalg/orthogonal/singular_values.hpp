#pragma once
#include <vector>

#include "core/run.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail::orthogonal {

/// Those of a square matrix, largest first. Each is good to a few roundings of the largest.
std::vector<double> singular_values(MatrixView<const double> matrix, Run& run);

/// `rows` is [A B], with A square. Writes the pseudo-inverse of A times each column of B as a row of `solutions`,
/// taking singular values that are not above `cutoff` for 0.
void solve_truncated(MatrixView<const double> rows, double cutoff, MatrixView<double> solutions, Run& run);

}  // namespace parlearn::detail::orthogonal
