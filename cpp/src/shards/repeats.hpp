#pragma once
#include <cstdint>
#include <string>

#include "core/run.hpp"
#include "shards/deal.hpp"

namespace parlearn::detail {

/// What becomes of a pair that occurs more than once.
enum class RepeatPolicy : std::uint8_t { kError, kLast, kSum, kMean };

/// From and to Python's `duplicates`.
RepeatPolicy repeat_policy(const std::string& name);
std::string name_of(RepeatPolicy policy);

/// Collective: leaves one event for each pair, where its last one stood. Returns how many went, on all ranks.
/// kError throws std::invalid_argument instead, naming a pair's ids.
std::int64_t merge_repeats(Dealt& events, RepeatPolicy policy, Run& run);

}  // namespace parlearn::detail
