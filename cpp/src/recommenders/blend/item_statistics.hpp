#pragma once
// Each item's popularity, time-decayed popularity and rate of repeats.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/dense.hpp"
#include "recommenders/base/decay.hpp"
#include "recommenders/blend/history.hpp"

namespace parlearn::detail {

/// The half-lives of the trend columns, as fractions of the log's time span.
inline constexpr std::array<double, 4> kTrendHalfLives{0.004, 0.016, 0.06, 0.25};

/// Sums over likes, to which more can be added at any time.
struct ItemCounts {
  /// The users who like the item; those who like it more than once; the sum of log_value over users; and a decayed
  /// count of likes for each half-life.
  enum Column : std::uint8_t { kUsers, kRepeats, kLogValues, kTrends, kColumns = kTrends + kTrendHalfLives.size() };

  ItemCounts() = default;
  ItemCounts(std::int32_t n_items, const TimeAxis& time_axis) : axis(time_axis), sums(n_items, kColumns) {}

  /// Adds a user's history, or with the sign -1 takes it away. `marks` has a zero for each item, before and after.
  void add(const History& history, float sign, std::vector<std::uint8_t>& marks);

  /// A copy with room for more items, whose trends have decayed until `now`.
  [[nodiscard]] ItemCounts advanced(std::int32_t n_items, double now) const;

  TimeAxis axis;
  Matrix sums;
};

ItemCounts count_items(const Timeline& log, std::int32_t n_items, const TimeAxis& axis, Run& run);

/// A like's value on a scale where ratings and heavy-tailed counts both spread evenly.
inline float log_value(float value) { return std::log1p(std::max(value, 0.0F)); }

/// The counts as the ranker takes them.
struct ItemFeatures {
  explicit ItemFeatures(const ItemCounts& counts);

  float mean_log_value = 0;
  /// kUsers is a log count, kRepeats and kLogValues are means shrunk to the global mean, and trends are log ratios.
  Matrix rows;                         ///< With the columns of ItemCounts.
  std::vector<std::int32_t> popular;   ///< All items, by their users.
  std::vector<std::int32_t> trending;  ///< The same by a short half-life. Empty without times.
};

}  // namespace parlearn::detail
