#pragma once
#include <cstdint>
#include <vector>

#include "recommenders/base/user_query.hpp"

namespace parlearn::detail {

/// A query as a history of its own, without the occurrences of one item.
class QueryWithout {
 public:
  QueryWithout(const UserQuery& query, std::int32_t left_out) {
    for (std::int64_t place = 0; place < query.events.items.size(); ++place) {
      if (query.events.items[place] == left_out) continue;
      event_items_.push_back(query.events.items[place]);
      event_values_.push_back(query.events.values[place]);
    }
    const History& history = query.history;
    for (std::int64_t place = 0; place < history.items.size(); ++place) {
      if (history.items[place] == left_out) continue;
      items_.push_back(history.items[place]);
      values_.push_back(history.value(place));
      if (!history.times.empty()) times_.push_back(history.times[place]);
    }
  }

  [[nodiscard]] UserQuery view() const { return {kUnknown, {event_items_, event_values_}, {items_, values_, times_}}; }

 private:
  std::vector<std::int32_t> event_items_;
  std::vector<float> event_values_;
  std::vector<std::int32_t> items_;
  std::vector<float> values_;
  std::vector<double> times_;
};

}  // namespace parlearn::detail
