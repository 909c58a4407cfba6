#pragma once
#include <cstdint>
#include <functional>

#include "core/run.hpp"
#include "neighbors/points.hpp"

namespace parlearn::detail {

/// Calls take(query, its squared distance to each point) once for each checked query, from any thread.
/// Equal rows are exactly 0 apart.
void all_squared_distances(const FeatureMatrix& queries, const StoredPoints& points,
                           const std::function<void(std::int64_t, Span<const double>)>& take, Run& run);

}  // namespace parlearn::detail
