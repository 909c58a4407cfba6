#include "recommenders/base/time_splits.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "events/times.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {

Buffer<std::uint8_t> mark_latest(const Times& times, std::int64_t wanted, Run& run) {
  constexpr int kDigitBits = 11;
  const std::int64_t size = time_count(times);
  const std::int64_t total = run.ranks().sum(size);
  Buffer<std::uint8_t> marks(size);
  if (total == 0) return marks;
  wanted = std::clamp<std::int64_t>(wanted, 1, total);

  // Radix selection of the wanted-th latest key, from its highest digit down.
  std::uint64_t key = 0;
  std::int64_t n_later = 0;
  std::int64_t n_equal = 0;
  for (int shift = 5 * kDigitBits; shift >= 0; shift -= kDigitBits) {
    run.check_interrupt();
    std::vector<std::int64_t> counts(1U << kDigitBits);
    for (std::int64_t row = 0; row < size; ++row) {
      const std::uint64_t digit = (time_key(times, row) ^ key) >> shift;  // larger if a higher digit differs
      if (digit < counts.size()) ++counts[digit];
    }
    run.ranks().sum(counts.data(), static_cast<std::int64_t>(counts.size()));
    std::uint64_t digit = counts.size() - 1;
    while (n_later + counts[digit] < wanted) n_later += counts[digit--];
    n_equal = counts[digit];
    key |= digit << shift;
  }
  const std::int64_t with_equal = n_later + n_equal;
  const bool takes_equal = with_equal < total && (n_later == 0 || with_equal - wanted <= wanted - n_later);
  for (std::int64_t row = 0; row < size; ++row) {
    const std::uint64_t time = time_key(times, row);
    marks[row] = time > key || (takes_equal && time == key) ? 1 : 0;
  }
  return marks;
}

Buffer<std::uint8_t> mark_last_of_users(const Occurrences& rows) {
  struct Range {
    std::uint64_t first = std::numeric_limits<std::uint64_t>::max();
    std::uint64_t last = 0;
  };
  const Span<const std::int32_t> users = rows.events.users;
  std::vector<Range> ranges(users.empty() ? 0 : *std::max_element(users.begin(), users.end()) + 1);
  for (std::int64_t row = 0; row < users.size(); ++row) {
    Range& range = ranges[users[row]];
    const std::uint64_t time = time_key(rows.times, row);
    range = {std::min(range.first, time), std::max(range.last, time)};
  }
  Buffer<std::uint8_t> marks(users.size());
  for (std::int64_t row = 0; row < users.size(); ++row) {
    const Range& range = ranges[users[row]];
    marks[row] = range.first < range.last && time_key(rows.times, row) == range.last ? 1 : 0;
  }
  return marks;
}

}  // namespace parlearn::detail
