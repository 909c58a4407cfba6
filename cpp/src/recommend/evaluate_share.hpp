#pragma once
#include "core/run.hpp"
#include "parlearn/evaluate.hpp"
#include "recommend/state.hpp"

namespace parlearn::detail {

/// evaluate, within a caller's Run. Under several ranks it is collective, and the items have one numbering. All of a
/// user's test events must be on one rank, whose model has that user's training events.
Evaluation evaluate_share(const RecommenderState& model, const Interactions& test, const EvaluateOptions& options,
                          Run& run);

}  // namespace parlearn::detail
