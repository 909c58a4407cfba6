#pragma once
#include <algorithm>
#include <cstdint>

namespace parlearn::detail {

/// std::nth_element for distinct items, with partitions that do not branch on the data.
template <class T>
void select_nth(T* begin, T* nth, T* end) {
  // The limit on the rounds guards against an order that defeats the pivots.
  for (int rounds_left = 64; end - begin > 4 && rounds_left > 0; --rounds_left) {
    const std::int64_t quarter = (end - begin) / 4;
    const T low = std::min(begin[quarter], begin[3 * quarter]);
    const T high = std::max(begin[quarter], begin[3 * quarter]);
    const T pivot = std::clamp(begin[2 * quarter], low, high);
    T* upper = begin;
    for (T* at = begin; at < end; ++at) {
      const T item = *at;
      *at = *upper;
      *upper = item;
      upper += item < pivot ? 1 : 0;
    }
    (nth < upper ? end : begin) = upper;
  }
  std::nth_element(begin, nth, end);
}

}  // namespace parlearn::detail
