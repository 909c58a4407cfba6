#pragma once
// Moves the users' factors between ranks. Both functions are collective.
#include "core/run.hpp"
#include "parlearn/recommender.hpp"
#include "ranks/rank_ranges.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// Turns this rank's result of fit_recommender into a Recommender, and with `gather` allgathers the users. It changes
/// the scorer and events in place, so no copy of `model` may share them.
Recommender finish_sharded_fit(RecommenderState&& model, const RankRanges& owners, bool gather, double seconds_idle,
                               Run& run);

/// The warm start for this rank: `earlier`'s rows of the users in the range of `own_ids`, fetched from their former
/// owners.
Recommender redistribute_warm_start(const Recommender& earlier, const IdMap& own_ids, Run& run);

}  // namespace parlearn::detail
