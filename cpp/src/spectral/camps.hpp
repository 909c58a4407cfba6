#pragma once
// Clusters in a signed graph. An edge is frustrated if it is positive between camps, or negative within one.
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "spectral/weights.hpp"

namespace parlearn::detail {

/// Moves nodes one at a time to the camp that frustrates the least weight, until none gains. No camp is emptied.
/// Nodes labelled kNoCluster take no part.
void settle_camps(const Weights& graph, std::int64_t n_camps, std::vector<std::int32_t>& labels, Run& run);

/// The balance normalised cut (Chiang, Whang and Dhillon, 2012): the sum over camps of the frustrated share of their
/// edges' weight. An empty camp counts as 1.
double balance_normalized_cut(const Weights& graph, std::int64_t n_camps, const std::vector<std::int32_t>& labels,
                              Run& run);

/// In a sparse graph a large camp may be split in two while a small one is missed, which no single move can mend.
/// So this merges the two friendliest camps, and lets outcasts settle the empty one, while that lowers the cut.
void regroup_camps(const Weights& graph, std::int64_t n_camps, std::vector<std::int32_t>& labels, Run& run);

}  // namespace parlearn::detail
