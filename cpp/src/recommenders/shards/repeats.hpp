#pragma once
#include <cstdint>

#include "core/run.hpp"
#include "recommenders/shards/distribute.hpp"

namespace parlearn::detail {

/// Collective. Merges the events of each user-item pair into one, at the position of the last. Returns the number of
/// events removed on all ranks. With kError, a repeated pair throws std::invalid_argument, which names its ids. kAuto
/// means `local.duplicates`, or kError if that is kAuto too.
std::int64_t merge_repeats(LocalEvents& local, Duplicates duplicates, Run& run);

}  // namespace parlearn::detail
