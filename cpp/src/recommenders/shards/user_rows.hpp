#pragma once
// A model's rows of users, between ranks. Both functions are collective.
#include "core/run.hpp"
#include "parlearn/recommender.hpp"
#include "ranks/rank_ranges.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// Finishes what fit_recommender gave this rank for its range of the `owners`, which must never have been copied.
Recommender publish_shard(RecommenderState&& model, const RankRanges& owners, bool gather, double seconds_idle,
                          Run& run);

/// The warm start for this rank: `earlier`'s rows of the users that it now `owns`, fetched from their former owners.
Recommender redistribute_warm_start(const Recommender& earlier, const IdMap& owns, Run& run);

}  // namespace parlearn::detail
