#pragma once
// From the rows of a log to one event for each pair of a user and an item, where the pair's last row stood.
#include <cstdint>
#include <optional>
#include <string>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/interactions.hpp"

namespace parlearn::detail {

struct MergedPairs {
  Buffer<std::int32_t> users;
  Buffer<std::int32_t> items;
  Buffer<double> values;
  std::int64_t first_repeat = 0;  ///< The earliest row whose pair has occurred before.
};

/// Empty if no pair repeats. It sums under kSum, averages under kMean, and otherwise keeps the latest value.
/// Scratch is 9 bytes a row, of which 8 are freed before the result is made.
std::optional<MergedPairs> merge_rows(const Occurrences& rows, Run& run);

/// The position of each row's pair among those that merge_rows gives.
Buffer<std::int64_t> number_pairs(const Events& rows, Run& run);

/// From and to Python's `duplicates`.
Duplicates duplicates_named(const std::string& name);
std::string name_of(Duplicates duplicates);

}  // namespace parlearn::detail
