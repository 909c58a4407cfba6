#pragma once
#include <cstdint>

#include "core/dense.hpp"
#include "core/run.hpp"
#include "neighbors/points.hpp"

namespace parlearn::detail {

/// Roughly the leading principal directions of dense points, as `count` orthonormal columns, at most one a feature.
Matrix principal_directions(const StoredPoints& points, std::int64_t count, Run& run);

/// The leading principal directions, as many as minimize the search time estimated on a sample. There may be none.
Matrix choose_projection(const StoredPoints& points, Run& run);

}  // namespace parlearn::detail
