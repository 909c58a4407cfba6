#pragma once
#include <cstdint>

#include "text/cooccurrences.hpp"
#include "text/corpus/pair_counts.hpp"

namespace parlearn::detail {

inline constexpr double kBytesPerPair = sizeof(std::int32_t) + sizeof(float);

/// Collective. Turns finished counts into the result's pairs, thinned if any rank has more than `capacity`.
void unpack_pairs(const PairCounts& counts, std::int64_t capacity, Cooccurrences& result, Run& run);

}  // namespace parlearn::detail
