#pragma once
#include <cstdint>

#include "core/dense.hpp"
#include "core/run.hpp"
#include "recommend/state.hpp"

namespace parlearn::detail {

struct FoldedUser {
  Matrix factors;  ///< One row.
  float bias = 0;
};

/// The user who minimises the model's objective with the items frozen.
/// `items` are distinct, known and not empty; `targets` are their ratings less the global bias.
FoldedUser fold_in(const RecommenderState& model, Span<const std::int32_t> items, Span<const float> targets, Run& run);

}  // namespace parlearn::detail
