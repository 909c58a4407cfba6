#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

namespace parlearn::detail {

/// Asks for huge pages wherever whole ones fit in the range.
void prefer_huge_pages(void* start, std::size_t bytes);

/// One thread fills a vector, so with small pages its faults would be a large part of a fit's serial share.
inline std::vector<double> large_zeros(std::int64_t size) {
  std::vector<double> zeros;
  zeros.reserve(size);
  prefer_huge_pages(zeros.data(), size * sizeof(double));
  zeros.resize(size);
  return zeros;
}

}  // namespace parlearn::detail
