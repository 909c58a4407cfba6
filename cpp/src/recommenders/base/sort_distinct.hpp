#pragma once
#include <algorithm>
#include <cstdint>
#include <vector>

namespace parlearn::detail {

/// Sorts the ids, and removes repeats.
inline void sort_distinct(std::vector<std::int32_t>& ids) {
  std::sort(ids.begin(), ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
}

}  // namespace parlearn::detail
