#include "events/event_checks.hpp"

#include <cmath>
#include <limits>
#include <sstream>
#include <stdexcept>
#include <string>

#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kCheckGrain = 1 << 16;

struct Chunk {
  std::int64_t first_bad = -1;
  std::int32_t last_user = kUnknown;
  std::int32_t last_item = kUnknown;
  double sum = 0;  // of value - the first value, which keeps offset data from cancelling
  double sum_of_squares = 0;
  double lowest = kMaxValue;
  double highest = -kMaxValue;
};

struct IndexRange {
  IndexRange(std::int32_t bound, Unknowns unknowns)
      : first(unknowns == Unknowns::kAllowed ? kUnknown : 0),
        end(bound > 0 ? bound : std::numeric_limits<std::int32_t>::max()) {}
  [[nodiscard]] bool holds(std::int32_t index) const { return index >= first && index < end; }
  std::int32_t first;
  std::int32_t end;
};

[[noreturn]] void refuse(const Events& events, std::int64_t event, IndexRange users, IndexRange items) {
  std::ostringstream message;
  message << "event " << event << " (counting from 0) has ";
  if (!users.holds(events.users[event])) {
    message << "user index " << events.users[event] << ", outside 0 to " << users.end - 1;
  } else if (!items.holds(events.items[event])) {
    message << "item index " << events.items[event] << ", outside 0 to " << items.end - 1;
  } else {
    message << "the value " << value_of(events, event) << "; values must be finite and within +-" << kMaxValue;
  }
  throw std::invalid_argument(message.str());
}

// The variance is the mean variance within the parts, plus that between them.
EventSummary merged(const EventSummary& first, const EventSummary& second) {
  const std::int64_t n_events = first.n_events + second.n_events;
  const double share = static_cast<double>(second.n_events) / static_cast<double>(n_events);
  const double gap = second.mean - first.mean;
  const double within =
      ((1 - share) * first.deviation * first.deviation) + (share * second.deviation * second.deviation);
  return {0,
          std::max(first.n_items, second.n_items),
          first.mean + (share * gap),
          std::sqrt(within + (share * (1 - share) * gap * gap)),
          std::min(first.lowest, second.lowest),
          std::max(first.highest, second.highest),
          n_events};
}

}  // namespace

EventSummary check_events(const Events& events, std::int32_t user_bound, std::int32_t item_bound, Unknowns unknowns,
                          Run& run) {
  const std::int64_t size = events.users.size();
  if (events.items.size() != size || (!events.values.empty() && events.values.size() != size)) {
    throw std::invalid_argument("users, items and values differ in length: " + std::to_string(size) + ", " +
                                std::to_string(events.items.size()) + " and " + std::to_string(events.values.size()));
  }
  if (size == 0) throw std::invalid_argument("there are no events; at least one is needed");

  const IndexRange users(user_bound, unknowns);
  const IndexRange items(item_bound, unknowns);
  const double origin = value_of(events, 0);
  std::vector<Chunk> chunks((size + kCheckGrain - 1) / kCheckGrain);
  run.for_ranges(size, kCheckGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Chunk chunk;
    for (std::int64_t event = begin; event < end; ++event) {
      const double value = value_of(events, event);
      if (!users.holds(events.users[event]) || !items.holds(events.items[event]) || !(std::abs(value) <= kMaxValue)) {
        chunk.first_bad = event;
        break;
      }
      chunk.last_user = std::max(chunk.last_user, events.users[event]);
      chunk.last_item = std::max(chunk.last_item, events.items[event]);
      chunk.sum += value - origin;
      chunk.sum_of_squares += (value - origin) * (value - origin);
      chunk.lowest = std::min(chunk.lowest, value);
      chunk.highest = std::max(chunk.highest, value);
    }
    chunks[begin / kCheckGrain] = chunk;
  });

  EventSummary summary{0, 0, 0, 0, kMaxValue, -kMaxValue, size};
  double shift = 0;
  double mean_square = 0;
  for (const Chunk& chunk : chunks) {
    if (chunk.first_bad >= 0) refuse(events, chunk.first_bad, users, items);
    summary.n_users = std::max(summary.n_users, chunk.last_user + 1);
    summary.n_items = std::max(summary.n_items, chunk.last_item + 1);
    summary.lowest = std::min(summary.lowest, chunk.lowest);
    summary.highest = std::max(summary.highest, chunk.highest);
    shift += chunk.sum;
    mean_square += chunk.sum_of_squares;
  }
  shift /= static_cast<double>(size);
  mean_square /= static_cast<double>(size);
  summary.mean = origin + shift;
  summary.deviation = std::sqrt(std::max(0.0, mean_square - (shift * shift)));
  return summary;
}

EventSummary check_local_events(const Events& events, std::int32_t user_bound, std::int32_t item_bound,
                                Unknowns unknowns, Run& run) {
  const bool has_events = !events.users.empty() || !events.items.empty() || !events.values.empty();
  if (run.ranks().any(has_events) && !has_events) return {};
  return check_events(events, user_bound, item_bound, unknowns, run);
}

EventSummary check_shared_events(const Events& events, std::int32_t user_bound, std::int32_t item_bound,
                                 Unknowns unknowns, Run& run) {
  Ranks& ranks = run.ranks();
  const EventSummary own = check_local_events(events, user_bound, item_bound, unknowns, run);
  EventSummary all;
  for (const EventSummary& part : ranks.allgather(own)) {
    if (part.n_events > 0) all = all.n_events == 0 ? part : merged(all, part);
  }
  all.n_users = own.n_users;
  return all;
}

}  // namespace parlearn::detail
