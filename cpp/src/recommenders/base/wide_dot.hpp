#pragma once
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace parlearn::detail {

/// A dot product in double, where products of floats neither overflow nor underflow.
inline double wide_dot(const float* left, const float* right, std::int64_t size) {
  constexpr std::int64_t kSums = 8;  // independent, so that they run side by side
  std::array<double, kSums> sums{};
  std::int64_t index = 0;
  for (; index + kSums <= size; index += kSums) {
    for (std::int64_t lane = 0; lane < kSums; ++lane) sums[lane] += double{left[index + lane]} * right[index + lane];
  }
  double total = std::accumulate(sums.begin(), sums.end(), 0.0);
  for (; index < size; ++index) total += double{left[index]} * right[index];
  return total;
}

inline double wide_norm(const float* vector, std::int64_t size) { return std::sqrt(wide_dot(vector, vector, size)); }

/// How many rows of this length make a task of about a millisecond.
inline std::int64_t rows_per_task(std::int64_t row_size) { return 1 + ((std::int64_t{1} << 19) / (row_size + 16)); }

}  // namespace parlearn::detail
