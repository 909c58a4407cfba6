#pragma once
// Neighbour searches that the index does not offer as they are.
#include <cstdint>

#include "core/run.hpp"
#include "neighbors/index.hpp"

namespace parlearn::detail {

/// For each of `queries`, its `count` nearest among the points `among`, which are also how they are numbered.
Neighbors nearest_among(const StoredPoints& points, Span<const std::int32_t> queries, Span<const std::int32_t> among,
                        std::int64_t count, Run& run);

/// Each row's `count` smallest stored entries. Throws std::invalid_argument on too few, or on a negative one.
Neighbors smallest_entries(const FeatureMatrix& distances, std::int64_t count, Run& run);

}  // namespace parlearn::detail
