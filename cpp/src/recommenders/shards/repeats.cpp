#include "recommenders/shards/repeats.hpp"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "events/merged_pairs.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {

std::int64_t merge_repeats(LocalEvents& local, Duplicates duplicates, Run& run) {
  if (duplicates == Duplicates::kAuto) duplicates = local.duplicates;
  if (duplicates == Duplicates::kAuto) duplicates = Duplicates::kError;
  const Times times = local.view().occurrences.times;
  std::optional<MergedPairs> pairs = merge_rows({local.events(), local.occurrences ? Times{} : times, duplicates}, run);
  const std::int64_t total = run.ranks().sum(pairs ? local.size - pairs->users.size() : 0);
  if (duplicates == Duplicates::kError && total > 0) {
    const std::int64_t row = pairs ? pairs->first_repeat : 0;
    const std::string own = pairs ? show_pair(local.user_ids, local.users[row], local.item_ids, local.items[row]) : "";
    RankRanges owners;
    const std::vector<char> examples = run.ranks().allgatherv<char>(own, &owners);
    refuse_repeats(std::string(examples.data(), owners.size(owners.owner(0))), total);
  }
  if (!pairs) return total;

  ReceivedRows& events = local;
  if (local.occurrences) {
    // Each part's merged events have lost their times and negative counts, so merge again from the occurrences.
    if (auto remerged = merge_rows({local.occurrences->events(), times, duplicates}, run)) pairs = std::move(remerged);
  } else if (local.time_kind != TimeKind::kNone) {
    local.occurrences = std::move(events);
  }
  if (local.are_counts && duplicates == Duplicates::kSum) clip_negative_counts(pairs->values);
  events = {pairs->users.size(), std::move(pairs->users), std::move(pairs->items), {}, std::move(pairs->values)};
  return total;
}

}  // namespace parlearn::detail
