#include "recommenders/base/timeline.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/buckets.hpp"
#include "events/event_checks.hpp"
#include "events/times.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

struct Occurrence {
  double time;
  std::int32_t item;
  float value;
};

bool are_all_ones(RealSpan values) {
  for (std::int64_t row = 0; row < values.size(); ++row) {
    if (values[row] != 1) return false;
  }
  return true;
}

void store_occurrence(const Occurrence& occurrence, std::int64_t place, Timeline& timeline) {
  timeline.items[place] = occurrence.item;
  if (!timeline.times.empty()) timeline.times[place] = occurrence.time;
  if (!timeline.values.empty()) timeline.values[place] = occurrence.value;
}

// Sorts the places from `begin`, whose users are `first_user` plus `local_users`, and sets those users' offsets.
void sort_users(Span<const std::uint16_t> local_users, std::int64_t begin, std::int64_t first_user,
                std::int64_t n_users, Timeline& timeline) {
  std::vector<std::int64_t> cursors(n_users + 1);
  for (const std::uint16_t user : local_users) ++cursors[user + 1];
  std::partial_sum(cursors.begin(), cursors.end(), cursors.begin());
  std::vector<Occurrence> sorted(local_users.size());
  for (std::int64_t at = 0; at < local_users.size(); ++at) {
    const std::int64_t place = begin + at;
    sorted[cursors[local_users[at]]++] = {timeline.times.empty() ? 0 : timeline.times[place], timeline.items[place],
                                          timeline.value(place)};
  }
  const auto is_earlier = [](const Occurrence& left, const Occurrence& right) { return left.time < right.time; };
  for (std::int64_t user = 0; user < n_users; ++user) {
    const auto first = sorted.begin() + (user == 0 ? 0 : cursors[user - 1]);
    const auto last = sorted.begin() + cursors[user];
    if (!std::is_sorted(first, last, is_earlier)) std::stable_sort(first, last, is_earlier);
    timeline.offsets[first_user + user + 1] = begin + cursors[user];
  }
  for (std::int64_t at = 0; at < local_users.size(); ++at) store_occurrence(sorted[at], begin + at, timeline);
}

}  // namespace

Timeline make_timeline(const Occurrences& rows, std::int32_t n_users, Run& run) {
  const Events& events = rows.events;
  const std::int64_t size = events.users.size();
  const bool is_timed = has_times(rows.times.kind);
  Timeline timeline{rows.times.kind, Buffer<std::int64_t>(std::int64_t{n_users} + 1), Buffer<std::int32_t>(size),
                    Buffer<double>(is_timed ? size : 0),
                    Buffer<float>(run.ranks().any(!are_all_ones(events.values)) ? size : 0)};
  const unsigned shift = bucket_shift(n_users, size);
  const std::int64_t buckets = (n_users >> shift) + 1;
  Buffer<std::uint16_t> local_users(size);
  const auto count = [&](std::int64_t chunk, std::int64_t* counts) {
    const std::int64_t end = chunk_end(chunk, size);
    for (std::int64_t row = chunk * kChunkEntries; row < end; ++row) ++counts[events.users[row] >> shift];
  };
  const auto scatter = [&](std::int64_t chunk, std::int64_t* cursors) {
    const std::int64_t end = chunk_end(chunk, size);
    for (std::int64_t row = chunk * kChunkEntries; row < end; ++row) {
      const std::int64_t place = cursors[events.users[row] >> shift]++;
      local_users[place] = static_cast<std::uint16_t>(events.users[row] & ((1 << shift) - 1));
      store_occurrence(
          {is_timed ? time_of(rows.times, row) : 0, events.items[row], static_cast<float>(value_of(events, row))},
          place, timeline);
    }
  };
  const std::vector<std::int64_t> starts = scatter_into_buckets(chunk_count(size), buckets, count, scatter, run);
  run.for_each(buckets, [&](std::int64_t bucket, int /*thread*/) {
    const std::int64_t first_user = bucket << shift;
    sort_users({local_users.data() + starts[bucket], starts[bucket + 1] - starts[bucket]}, starts[bucket], first_user,
               std::min(std::int64_t{1} << shift, n_users - first_user), timeline);
  });
  return timeline;
}

}  // namespace parlearn::detail
