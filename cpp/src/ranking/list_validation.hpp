#pragma once
#include <vector>

#include "core/run.hpp"
#include "core/sparse.hpp"
#include "ranking/factors.hpp"
#include "recommend/tuning/hold_out.hpp"

namespace parlearn::detail {

/// Collective: HeldOutLikes::user_ndcgs of the factors' lists, with the items of `training` masked.
/// `prior` is empty, or is added to each item's scores.
std::vector<double> user_ndcgs(const Factors& factors, Span<const float> prior, const Csr& training,
                               const HeldOutLikes& held_out, Run& run);

}  // namespace parlearn::detail
