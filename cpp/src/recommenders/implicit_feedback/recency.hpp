#pragma once
#include <cstdint>
#include <numeric>

#include "core/run.hpp"
#include "parlearn/views.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {

/// Collective: the mean of the events' weights under a half-life, which is 1 if there are none.
inline double mean_recency(Span<const float> recency, Run& run) {
  const double total = run.ranks().sum(std::accumulate(recency.begin(), recency.end(), 0.0));
  const std::int64_t count = run.ranks().sum(recency.size());
  return count == 0 ? 1 : total / static_cast<double>(count);
}

}  // namespace parlearn::detail
