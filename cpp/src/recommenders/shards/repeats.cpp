#include "recommenders/shards/repeats.hpp"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "events/merged_pairs.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {

std::int64_t merge_repeats(Dealt& dealt, Duplicates duplicates, Run& run) {
  if (duplicates == Duplicates::kAuto) duplicates = dealt.duplicates;
  if (duplicates == Duplicates::kAuto) duplicates = Duplicates::kError;
  const Times times = dealt.view().occurrences.times;
  std::optional<MergedPairs> pairs = merge_rows({dealt.events(), dealt.occurrences ? Times{} : times, duplicates}, run);
  const std::int64_t total = run.ranks().sum(pairs ? dealt.size - pairs->users.size() : 0);
  if (duplicates == Duplicates::kError && total > 0) {
    const std::int64_t row = pairs ? pairs->first_repeat : 0;
    const std::string own = pairs ? show_pair(dealt.user_ids, dealt.users[row], dealt.item_ids, dealt.items[row]) : "";
    RankRanges whose;
    const std::vector<char> firsts = run.ranks().gather<char>(own, &whose);
    refuse_repeats(std::string(firsts.data(), whose.size(whose.owner(0))), total);
  }
  if (!pairs) return total;

  DealtRows& events = dealt;
  if (dealt.occurrences) {
    // The parts' own events no longer tell which value is the latest, or what returns took off.
    if (auto anew = merge_rows({dealt.occurrences->events(), times, duplicates}, run)) pairs = std::move(anew);
  } else if (dealt.time_kind != TimeKind::kNone) {
    dealt.occurrences = std::move(events);
  }
  if (dealt.are_counts && duplicates == Duplicates::kSum) floor_counts(pairs->values);
  events = {pairs->users.size(), std::move(pairs->users), std::move(pairs->items), {}, std::move(pairs->values)};
  return total;
}

}  // namespace parlearn::detail
