#pragma once
#include "core/run.hpp"
#include "core/sparse.hpp"
#include "parlearn/views.hpp"
#include "ranking/confidence.hpp"

namespace parlearn::detail {

/// Writes the weight r of each of one user's values: negated for a dislike, and 0 for a 0.
/// Their sizes average 1 over the rest, and do not depend on the values' unit.
void weigh_anchors(Span<const float> values, Confidence confidence, float* weights);

/// The events that have a term in the loss, with their weights. In each row the likes come before the dislikes.
Csr anchors_of(const Csr& events, Confidence confidence, Run& run);

}  // namespace parlearn::detail
