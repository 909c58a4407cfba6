#pragma once
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "recommenders/base/tuning/hold_out.hpp"
#include "recommenders/implicit_feedback/factors.hpp"

namespace parlearn::detail {

/// Collective: HeldOutLikes::user_ndcgs of the factors' lists, with the items of `training` masked.
/// `prior` is empty, or is added to each item's scores.
std::vector<double> user_ndcgs(const Factors& factors, Span<const float> prior, const Csr& training,
                               const HeldOutLikes& held_out, Run& run);

}  // namespace parlearn::detail
