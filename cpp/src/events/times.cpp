#include "events/times.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>

namespace parlearn::detail {

void check_times(const Occurrences& rows) {
  const Times& times = rows.times;
  const std::int64_t size = rows.events.users.size();
  if (!has_times(times.kind)) {
    if (time_count(times) > 0) throw std::invalid_argument("times need the kind kNumbers or kDates");
    return;
  }
  if (time_count(times) != size || (!times.integers.empty() && !times.reals.empty())) {
    throw std::invalid_argument("there are " + std::to_string(size) + " rows, but " +
                                std::to_string(times.integers.size()) + " integer and " +
                                std::to_string(times.reals.size()) + " real times; give one array, with one for each");
  }
  if (!std::isnormal(times.ticks_per_second) || times.ticks_per_second < 0) {
    throw std::invalid_argument("ticks_per_second must be finite and above 0");
  }
  const double* bad =
      std::find_if(times.reals.begin(), times.reals.end(), [](double time) { return !std::isfinite(time); });
  if (bad != times.reals.end()) {
    throw std::invalid_argument("the time of row " + std::to_string(bad - times.reals.begin()) + " is not finite");
  }
}

}  // namespace parlearn::detail
