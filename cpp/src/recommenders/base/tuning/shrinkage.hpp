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
bool most_users_have_one_event(const Csr& events, Ranks& ranks);

/// Chooses the weight of popularity for one set of users. user_ndcgs(weight) gives each user's NDCG.
double choose_shrinkage(Span<const double> weights, const std::function<std::vector<double>(double)>& user_ndcgs,
                        Run& run);

/// Chooses the weight for a model of `events`. If most users have one event, and so nothing to hold out, it also
/// validates on proxies for them. `held_out` is null if there is no validation data.
double choose_shrinkage(Span<const double> weights, const Csr& events, const HeldOutLikes* held_out,
                        const std::function<std::vector<double>(const HeldOutLikes&, double)>& user_ndcgs, Run& run);

}  // namespace parlearn::detail
