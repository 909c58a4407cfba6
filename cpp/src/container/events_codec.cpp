#include "container/events_codec.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace parlearn::detail {

void add_events(ContainerWriter& file, const Csr& events) { add_events(file, events, 0, events.rows); }

void add_events(ContainerWriter& file, const Csr& events, std::int32_t first, std::int32_t end) {
  file.add_offsets("events.offsets", {events.offsets.data() + first, std::int64_t{end} - first + 1});
  file.add_buffer("events.items", events.indices);
  file.add_buffer("events.values", events.values);
}

std::optional<Csr> read_events(const ContainerReader& file, std::int32_t n_users, std::int32_t n_items) {
  if (!file.has("events.offsets") && !file.has("events.items")) return std::nullopt;
  Csr events;
  events.rows = n_users;
  events.cols = n_items;
  events.indices = file.buffer<std::int32_t>("events.items");
  events.values = file.buffer<float>("events.values", events.size());
  if (!std::all_of(events.values.begin(), events.values.end(), [](float value) { return std::isfinite(value); })) {
    file.refuse("events.values holds a value that is not finite");
  }
  events.offsets = file.offsets("events.offsets", events.size());
  if (events.offsets.size() - 1 != n_users) file.refuse("events.offsets has the wrong shape");
  for (std::int32_t user = 0; user < n_users; ++user) {
    const std::int32_t* first = events.indices.data() + events.offsets[user];
    const std::int32_t* end = first + events.row_size(user);
    if (first != end &&
        (*first < 0 || *(end - 1) >= n_items || std::adjacent_find(first, end, std::greater_equal<>()) != end)) {
      file.refuse("events.items are out of range or out of order");
    }
  }
  return events;
}

}  // namespace parlearn::detail
