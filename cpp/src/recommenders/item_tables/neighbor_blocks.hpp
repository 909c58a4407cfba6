#pragma once
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"

namespace parlearn::detail {

/// Items that are solved together, and those among them whose columns the solution gives. Both are in ascending order.
struct NeighborBlock {
  std::vector<std::int32_t> members;
  std::vector<std::int32_t> targets;
};

/// Makes each item that has a neighbour the target of one block of at most `block_size` members. A block holds the
/// `guaranteed_neighbors` nearest of each target, and then the items that are nearest to its targets in all.
std::vector<NeighborBlock> neighbor_blocks(const Csr& neighbors, std::int64_t block_size,
                                           std::int64_t guaranteed_neighbors, Run& run);

}  // namespace parlearn::detail
