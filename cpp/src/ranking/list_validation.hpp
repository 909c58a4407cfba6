#pragma once
#include "core/run.hpp"
#include "core/sparse.hpp"
#include "ranking/factors.hpp"
#include "recommend/tuning/hold_out.hpp"

namespace parlearn::detail {

/// Collective: HeldOutLikes::ndcg of the factors' lists, with the items of `training` masked.
double ndcg_of(const Factors& factors, const Csr& training, const HeldOutLikes& held_out, Run& run);

}  // namespace parlearn::detail
