#pragma once
#include <cstdint>
#include <cstring>

#include "parlearn/interactions.hpp"

namespace parlearn::detail {

inline bool has_times(TimeKind kind) { return kind == TimeKind::kNumbers || kind == TimeKind::kDates; }
inline std::int64_t time_count(const Times& times) { return times.integers.size() + times.reals.size(); }

/// Dates are in seconds.
inline double time_of(const Times& times, std::int64_t row) {
  const double ticks = times.reals.empty() ? static_cast<double>(times.integers[row]) : times.reals[row];
  return times.kind == TimeKind::kDates ? ticks / times.ticks_per_second : ticks;
}

/// Compares exactly as the times do. Without times, it is the row.
inline std::uint64_t time_key(const Times& times, std::int64_t row) {
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63U;
  if (times.reals.empty()) {
    return static_cast<std::uint64_t>(times.integers.empty() ? row : times.integers[row]) ^ kSign;
  }
  const double time = times.reals[row] == 0 ? 0 : times.reals[row];  // not -0
  std::uint64_t bits = 0;
  std::memcpy(&bits, &time, sizeof(bits));
  return time < 0 ? ~bits : bits | kSign;
}

/// Whether data comes with the rows that it was merged from, or claims to.
inline bool has_occurrences(const Interactions& data) {
  return data.occurrences.times.kind != TimeKind::kNone || !data.occurrences.events.users.empty();
}

/// Throws std::invalid_argument unless there is one finite time for each row, or none, as their kind says.
void check_times(const Occurrences& rows);

}  // namespace parlearn::detail
