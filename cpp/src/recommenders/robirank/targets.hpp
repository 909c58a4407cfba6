#pragma once
// The weights of RoBiRank's targets. A target is a liked or disliked item of a user, and has one term in the loss.
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "parlearn/views.hpp"
#include "recommenders/implicit_feedback/confidence.hpp"

namespace parlearn::detail {

/// Writes the weight r of each of one user's values: negated for a dislike, and 0 for a 0.
/// Their sizes average 1 over the rest, and do not depend on the values' unit. `recency` is empty, or has each
/// value's weight under a half-life.
void weigh_targets(Span<const float> values, Span<const float> recency, Confidence confidence, float* weights);

/// Collective: each user's mean recency, over the mean of all events. Empty if `recency` is.
/// It scales all of a user's terms, the penalty too. So users who have left count little for the items, and yet their
/// own factors are fitted as well as anybody's.
std::vector<float> user_scales_of(const Csr& events, Span<const float> recency, Run& run);

/// The events that have a term in the loss, with their weights. In each row the likes come before the dislikes.
Csr targets_of(const Csr& events, Span<const float> recency, Span<const float> user_scales, Confidence confidence,
               Run& run);

}  // namespace parlearn::detail
