#pragma once
// The parts of a k-means fit that the mini-batch fit starts from.
#include <cstdint>
#include <optional>

#include "cluster/centers.hpp"
#include "cluster/kmeans_fit.hpp"
#include "cluster/points.hpp"

namespace parlearn::detail {

inline bool has_centers(const ClusterExtras& extras) { return extras.centers.data() != nullptr; }

/// Throws std::invalid_argument on a bad option. Otherwise fills in those that were left empty.
KMeansOptions resolve_options(KMeansOptions options, bool has_centers, int random_starts);

void require_rows(std::int64_t n_rows, std::int64_t n_clusters);
void require_center_memory(std::int64_t n_clusters, std::int64_t cols);
std::optional<Centers> given_centers(const ClusterExtras& extras, std::int64_t n_clusters, const Points& points);

/// Every start of a fit with resolved options, and the refinement of the best. `effort` scales the refinement's budget.
Clustering solve_kmeans(const Points& points, const KMeansOptions& options, std::optional<Centers> given, Run& run,
                        bool reports, double effort = 1);

}  // namespace parlearn::detail
