#pragma once
// Least squares on a matrix A that is held as a row for each of its columns, and is overwritten.
// noise[j] is how far column j may be from its true value: one that is so near the span of others depends on them.
#include <cstdint>

#include "core/run.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail::orthogonal {

/// For each b, writes the shortest x that minimises |A x - b| as a row of `solutions`, and returns the rank.
/// The bs are further rows of `columns`, after A's.
std::int64_t solve_shortest(MatrixView<double> columns, Span<const double> noise, MatrixView<double> solutions,
                            Run& run);

/// Writes an x >= 0 that minimises |A x - b|, where b is the last row. False if rounding made the search cycle.
bool solve_nonnegative(MatrixView<double> columns, Span<const double> noise, double* solution, Run& run);

}  // namespace parlearn::detail::orthogonal
