#pragma once
#include <cstdint>

#include "core/dense.hpp"
#include "core/run.hpp"
#include "neighbors/points.hpp"

namespace parlearn::detail {

/// Roughly the leading principal directions of dense points, as `count` orthonormal columns, at most one a feature.
Matrix principal_directions(const StoredPoints& points, std::int64_t count, Run& run);

/// As many of them as a trial on a sample finds quickest to search through, which may be none.
Matrix useful_directions(const StoredPoints& points, Run& run);

}  // namespace parlearn::detail
