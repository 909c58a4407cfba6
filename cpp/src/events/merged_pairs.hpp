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

/// Raises negative totals to 0: a pair with more returns than purchases counts as seen, not as disliked.
void clip_negative_counts(Span<double> totals);

/// As in: user "ann" and item 7. An empty IdMap means that the indices are the ids.
std::string show_pair(const IdMap& user_ids, std::int32_t user, const IdMap& item_ids, std::int32_t item);
/// What Duplicates::kError throws.
[[noreturn]] void refuse_repeats(const std::string& first_pair, std::int64_t n_rows);

/// The position of each row's pair among those that merge_rows gives.
Buffer<std::int64_t> number_pairs(const Events& rows, Run& run);

/// From and to Python's `duplicates`.
Duplicates duplicates_named(const std::string& name);
std::string name_of(Duplicates duplicates);

}  // namespace parlearn::detail
