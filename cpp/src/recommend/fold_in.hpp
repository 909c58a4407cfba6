#pragma once
// A new user's factors: those that minimise the model's own objective, with the items frozen.
// Each kind of model defines its overload beside its solver.
#include <cstdint>

#include "core/dense.hpp"
#include "core/run.hpp"
#include "recommend/state.hpp"

namespace parlearn::detail {

/// A user's events. Items are trained, distinct, in ascending order, and not empty.
struct UserHistory {
  Span<const std::int32_t> items;
  Span<const float> values;  ///< Less the model's global bias.
};

struct FoldedUser {
  Matrix factors;  ///< One row.
  float bias = 0;
};

FoldedUser fold_in(const RecommenderState& model, const MatrixFactorizationOptions& settings, UserHistory history,
                   Run& run);
FoldedUser fold_in(const RecommenderState& model, const ImplicitAlsOptions& settings, UserHistory history, Run& run);
FoldedUser fold_in(const RecommenderState& model, const RoBiRankOptions& settings, UserHistory history, Run& run);

}  // namespace parlearn::detail
