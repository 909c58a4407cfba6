#pragma once
#include "core/run.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// Negates each column whose largest entry is negative. Of entries whose sizes differ by at most the share `tie`, the
/// first counts, so that rounding does not decide.
void make_largest_entries_positive(MatrixView<double> vectors, double tie, Run& run);

}  // namespace parlearn::detail
