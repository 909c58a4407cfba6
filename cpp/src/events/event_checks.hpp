#pragma once
#include <cstdint>

#include "core/run.hpp"
#include "parlearn/interactions.hpp"
#include "support/value_limits.hpp"

namespace parlearn::detail {

struct EventSummary {
  std::int32_t n_users = 0;  ///< The largest index used, plus 1.
  std::int32_t n_items = 0;
  double mean = 0;
  double deviation = 0;
  double lowest = 0;
  double highest = 0;
  std::int64_t n_events = 0;
};

enum class Unknowns : std::uint8_t { kRefused, kAllowed };

/// Throws std::invalid_argument, naming the first bad event, on no events, arrays of different lengths, a value
/// that is not finite or beyond kMaxValue, or an index out of range. A bound of 0 means no bound.
EventSummary check_events(const Events& events, std::int32_t user_bound, std::int32_t item_bound, Unknowns unknowns,
                          Run& run);

/// Collective: the same for this rank's events. It may have none if another rank has some.
EventSummary check_local_events(const Events& events, std::int32_t user_bound, std::int32_t item_bound,
                                Unknowns unknowns, Run& run);

/// Collective: the same for the events of all ranks, some of which may have none. n_users stays the rank's own.
EventSummary check_shared_events(const Events& events, std::int32_t user_bound, std::int32_t item_bound,
                                 Unknowns unknowns, Run& run);

inline double value_of(const Events& events, std::int64_t event) {
  return events.values.empty() ? 1.0 : events.values[event];
}

}  // namespace parlearn::detail
