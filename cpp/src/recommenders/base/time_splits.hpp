#pragma once
// The rows that a split holds out are marked 1. Rows of one instant, such as a basket's, are never parted.
#include <cstdint>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/interactions.hpp"

namespace parlearn::detail {

/// Collective: marks the latest rows of all ranks. Their number is the nearest to `wanted` that leaves rows on both
/// sides, and the larger on a tie. None if all times are equal. Every rank's times must be of one type and unit.
Buffer<std::uint8_t> mark_latest(const Times& times, std::int64_t wanted, Run& run);

/// Each user's last row and those at its time, unless they are all of the user's rows.
Buffer<std::uint8_t> mark_last_of_users(const Occurrences& rows);

}  // namespace parlearn::detail
