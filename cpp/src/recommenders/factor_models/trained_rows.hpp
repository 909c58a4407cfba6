#pragma once
// The users or items that have events, given each one's count. The others keep zero factors.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "parlearn/views.hpp"

namespace parlearn::detail {

inline std::int64_t count_trained(Span<const std::int32_t> counts) {
  return counts.size() - std::count(counts.begin(), counts.end(), 0);
}

inline std::vector<std::int32_t> rows_with_events(Span<const std::int32_t> counts) {
  std::vector<std::int32_t> rows;
  for (std::int32_t row = 0; row < counts.size(); ++row) {
    if (counts[row] > 0) rows.push_back(row);
  }
  return rows;
}

}  // namespace parlearn::detail
