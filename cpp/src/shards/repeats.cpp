#include "shards/repeats.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/event_checks.hpp"
#include "core/index_counts.hpp"
#include "core/ranks.hpp"
#include "core/sparse.hpp"

namespace parlearn::detail {
namespace {

constexpr std::array<const char*, 4> kNames{"error", "last", "sum", "mean"};
constexpr std::int64_t kGrain = 1 << 16;

// Calls visit(event) in order, on this thread.
template <class Visit>
void in_order(std::int64_t size, Run& run, const Visit& visit) {
  for (std::int64_t event = 0; event < size; ++event) {
    if (event % kGrain == 0) run.check_interrupt();
    visit(event);
  }
}

void widen_values(Dealt& dealt, Run& run) {
  if (!dealt.doubles.empty()) return;
  const Events events = dealt.view().events;
  Buffer<double> values(dealt.size);
  run.for_ranges(dealt.size, kGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t event = begin; event < end; ++event) values[event] = value_of(events, event);
  });
  dealt.doubles = std::move(values);
  dealt.floats = {};
}

// Settles one user's events, which are in order. Each that a later one replaces gets the item -2 - item.
void settle_user(Span<std::int64_t> events, Dealt& dealt, RepeatPolicy policy) {
  std::int32_t* items = dealt.items.data();
  std::sort(events.begin(), events.end(), [&](std::int64_t left, std::int64_t right) {
    return std::pair(items[left], left) < std::pair(items[right], right);
  });
  const bool adds = policy == RepeatPolicy::kSum || policy == RepeatPolicy::kMean;
  std::int64_t count = 1;
  for (std::int64_t at = 0; at < events.size(); ++at) {
    const std::int64_t event = events[at];
    if (at + 1 < events.size() && items[events[at + 1]] == items[event]) {
      if (adds) dealt.doubles[events[at + 1]] += dealt.doubles[event];
      items[event] = -2 - items[event];
      ++count;
    } else {
      if (policy == RepeatPolicy::kMean) dealt.doubles[event] /= static_cast<double>(count);
      count = 1;
    }
  }
}

void mark_replaced(Dealt& dealt, RepeatPolicy policy, Run& run) {
  if (policy == RepeatPolicy::kSum || policy == RepeatPolicy::kMean) widen_values(dealt, run);
  const Buffer<std::int32_t> counts = count_indices({dealt.users.data(), dealt.size}, dealt.user_ids.size(), run);
  Buffer<std::int64_t> cursors(counts.size());
  std::exclusive_scan(counts.begin(), counts.end(), cursors.begin(), std::int64_t{0});
  Buffer<std::int64_t> by_user(dealt.size);
  in_order(dealt.size, run, [&](std::int64_t event) { by_user[cursors[dealt.users[event]]++] = event; });
  const std::int64_t grain = 1 + (kGrain * counts.size() / dealt.size);
  run.for_ranges(counts.size(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t user = begin; user < end; ++user) {
      settle_user({by_user.data() + cursors[user] - counts[user], counts[user]}, dealt, policy);
    }
  });
}

std::string show(const IdMap& ids, std::int32_t index) {
  return ids.is_text() ? '"' + std::string(ids.text(index)) + '"' : std::to_string(ids.integer(index));
}

}  // namespace

RepeatPolicy repeat_policy(const std::string& name) {
  const auto* found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end()) throw std::invalid_argument("duplicates must be last, sum, mean or error; got " + name);
  return static_cast<RepeatPolicy>(found - kNames.begin());
}

std::string name_of(RepeatPolicy policy) { return kNames[static_cast<std::size_t>(policy)]; }

std::int64_t merge_repeats(Dealt& events, RepeatPolicy policy, Run& run) {
  std::int64_t kept = events.size;
  std::string first;
  if (has_repeats(events.view().events, run)) {
    mark_replaced(events, policy, run);
    kept = 0;
    in_order(events.size, run, [&](std::int64_t event) {
      if (events.items[event] < 0) {
        if (!first.empty()) return;
        first = "user " + show(events.user_ids, events.users[event]) + " and item " +
                show(events.item_ids, -2 - events.items[event]);
        return;
      }
      events.users[kept] = events.users[event];
      events.items[kept] = events.items[event];
      if (!events.floats.empty()) events.floats[kept] = events.floats[event];
      if (!events.doubles.empty()) events.doubles[kept] = events.doubles[event];
      ++kept;
    });
  }
  const std::int64_t total = run.ranks().sum(std::exchange(events.size, kept) - kept);
  if (policy == RepeatPolicy::kError && total > 0) {
    Shares whose;
    const std::vector<char> firsts = run.ranks().gather<char>(first, &whose);
    throw std::invalid_argument("the pair of " + std::string(firsts.data(), whose.size(whose.owner(0))) +
                                " occurs more than once (duplicate rows: " + std::to_string(total) + ")");
  }
  return total;
}

}  // namespace parlearn::detail
