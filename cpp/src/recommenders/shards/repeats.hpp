#pragma once
#include <cstdint>

#include "core/run.hpp"
#include "recommenders/shards/distribute.hpp"

namespace parlearn::detail {

/// Collective: leaves one event for each pair, where its last one stood. Returns how many went, on all ranks.
/// kError throws std::invalid_argument instead, naming a pair's ids. kAuto is the rule by which the parts merged their
/// own occurrences, and kError if they name none.
std::int64_t merge_repeats(LocalEvents& local, Duplicates duplicates, Run& run);

}  // namespace parlearn::detail
