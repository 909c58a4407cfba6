#pragma once
// Clusters in a signed graph. An edge is frustrated if it is positive between clusters, or negative within one.
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "spectral/weights.hpp"

namespace parlearn::detail {

/// Moves nodes one at a time to the cluster that frustrates the least weight, until none gains. No cluster is emptied.
/// Nodes labelled kNoCluster take no part.
void refine_signed_labels(const Weights& graph, std::int64_t n_clusters, std::vector<std::int32_t>& labels, Run& run);

/// The balance normalised cut (Chiang, Whang and Dhillon, 2012): the sum over clusters of the frustrated share of their
/// edges' weight. An empty cluster counts as 1.
double balance_normalized_cut(const Weights& graph, std::int64_t n_clusters, const std::vector<std::int32_t>& labels,
                              Run& run);

/// In a sparse graph a large cluster may be split in two while a small one is missed, which no single move can fix.
/// This merges the two clusters with the most positive weight between them and reseeds the empty one with the
/// worst-fitting nodes, for as long as that lowers the cut.
void merge_and_reseed(const Weights& graph, std::int64_t n_clusters, std::vector<std::int32_t>& labels, Run& run);

}  // namespace parlearn::detail
