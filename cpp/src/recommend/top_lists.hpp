#pragma once
#include <cstdint>
#include <functional>

#include "core/run.hpp"
#include "parlearn/recommender.hpp"
#include "recommend/state.hpp"

namespace parlearn::detail {

/// Somebody to make a list for.
struct Taste {
  const float* factors = nullptr;  ///< Null for a cold user.
  float bias = 0;
  Span<const std::int32_t> masked;  ///< Items to leave out, in ascending order.
};

/// Throws std::invalid_argument on a bad n, or an index out of range.
void check_options(const RecommenderState& model, const RecommendOptions& options);

/// A list for each of `count` users, under checked options. Applying exclude_seen is the caller's part.
Recommendations top_lists(const RecommenderState& model, std::int64_t count,
                          const std::function<Taste(std::int64_t)>& taste_of, const RecommendOptions& options,
                          Run& run);

}  // namespace parlearn::detail
