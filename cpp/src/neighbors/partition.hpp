#pragma once
// Selecting and sorting distinct items, with partitions that do not branch on the data.
// The standard algorithms finish short ranges, and take over if an order defeats the pivots.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace parlearn::detail {

inline constexpr int kMaxPartitions = 48;

/// Returns where the upper part begins. With four items or more, neither part is empty.
template <class T>
T* partition_distinct(T* begin, T* end) {
  const std::int64_t quarter = (end - begin) / 4;
  const T low = std::min(begin[quarter], begin[3 * quarter]);
  const T high = std::max(begin[quarter], begin[3 * quarter]);
  const T pivot = std::clamp(begin[2 * quarter], low, high);
  T* upper = begin;
  for (T* at = begin; at < end; ++at) {
    const bool is_lower = *at < pivot;
    // Moved whole, since reading an item just written field by field stalls the processor.
    std::array<char, sizeof(T)> item;
    std::memcpy(item.data(), at, sizeof(T));
    std::memmove(at, upper, sizeof(T));
    std::memcpy(upper, item.data(), sizeof(T));
    upper += is_lower ? 1 : 0;
  }
  return upper;
}

/// As std::nth_element.
template <class T>
void select_nth(T* begin, T* nth, T* end) {
  for (int round = 0; end - begin > 4 && round < kMaxPartitions; ++round) {
    T* upper = partition_distinct(begin, end);
    (nth < upper ? end : begin) = upper;
  }
  std::nth_element(begin, nth, end);
}

template <class T>
void sort_distinct(T* begin, T* end, int depth = 0) {
  if (end - begin <= 8 || depth == kMaxPartitions) return std::sort(begin, end);
  T* upper = partition_distinct(begin, end);
  sort_distinct(begin, upper, depth + 1);
  sort_distinct(upper, end, depth + 1);
}

}  // namespace parlearn::detail
