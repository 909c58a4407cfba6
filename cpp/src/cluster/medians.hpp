#pragma once
#include "cluster/centers.hpp"
#include "cluster/members.hpp"

namespace parlearn::detail {

/// Moves the centre of each cluster that has members to their weighted median in each column.
/// Where two values split the weight equally, it takes the point midway.
void move_to_medians(const Points& points, const Members& members, Centers& centers, Run& run);

}  // namespace parlearn::detail
