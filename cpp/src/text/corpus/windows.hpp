#pragma once
#include <cstdint>
#include <vector>

#include "text/corpus/pair_counts.hpp"
#include "text/corpus/tokens.hpp"

namespace parlearn::detail {

/// Adds this rank's windows to the counts, using up the blocks of tokens. `numbers` is from vocabulary_indices().
/// It reports the stage "count", all but its last step.
void count_windows(Tokens& tokens, const std::vector<std::int32_t>& numbers, PairCounts& counts, const MemoryPlan& plan,
                   Spool& spool, Run& run);

}  // namespace parlearn::detail
