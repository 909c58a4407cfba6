#pragma once
// A model that rests on few events ranks worse than popularity does, so its scores are shrunk towards it.
// `weights` ascend from 0 to one at which popularity all but decides. Every function is collective.
#include <functional>
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "ranks/ranks.hpp"
#include "recommenders/base/tuning/hold_out.hpp"

namespace parlearn::detail {

/// Whether there are at least 100 users, and most of them have only one event.
bool are_mostly_single(const Csr& events, Ranks& ranks);

/// The weight for one set of users, whose HeldOutLikes::user_ndcgs at a weight the function gives.
double choose_shrinkage(Span<const double> weights, const std::function<std::vector<double>(double)>& user_ndcgs,
                        Run& run);

/// The weight for a model of `events`. It also serves users with one event, if they are the most, who have nothing to
/// hold out. `held_out` is null if there is no validation data.
double choose_shrinkage(Span<const double> weights, const Csr& events, const HeldOutLikes* held_out,
                        const std::function<std::vector<double>(const HeldOutLikes&, double)>& user_ndcgs, Run& run);

}  // namespace parlearn::detail
