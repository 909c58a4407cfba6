#pragma once
#include "container/files.hpp"
#include "core/run.hpp"
#include "ranks/rank_ranges.hpp"

namespace parlearn::detail {

/// Rows of equal length. A row's bytes last until the next is asked for.
struct ByteRows {
  std::int64_t count = 0;
  std::int64_t bytes_each = 0;
  std::function<const char*(std::int64_t)> row;
};

/// Collective: rank 0's `sink` gets the rows of rank 1, then those of rank 2 and so on, a few megabytes at a time.
/// `shares` counts each rank's bytes.
void relay(const ByteRows& own, const RankRanges& shares, const ByteSink& sink, Run& run);

}  // namespace parlearn::detail
