#pragma once
// Ridge regressions from an item's features to its factors and popularity, for items that have no events.
#include <cstdint>
#include <vector>

#include "recommenders/blend/content_profile.hpp"

namespace parlearn::detail {

/// With z = v / |v| - centre for an item's factors v, and r = sqrt(its likes / the mean likes). A row is an item.
struct ContentEstimates {
  Matrix directions;                ///< z
  Matrix weighted_directions;       ///< r z
  std::vector<float> popularities;  ///< r
  /// Not a regression: the item's mean cosine with the known items, over that of a known item.
  std::vector<float> typicality;
};

/// Learns from the items `known`, which have likes, and estimates `others`. The bits do not depend on the threads.
ContentEstimates estimate_from_content(const ContentSpace& space, Span<const std::int32_t> likes,
                                       Span<const std::int32_t> known, Span<const std::int32_t> others, Run& run);

}  // namespace parlearn::detail
