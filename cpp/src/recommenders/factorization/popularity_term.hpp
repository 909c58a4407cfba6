#pragma once
#include <cstdint>

#include "recommenders/factor_models/factor_scorer.hpp"

namespace parlearn::detail {

/// Collective. The item_prior that a model of ratings orders its lists with: a weight times log(1 + the item's
/// ratings). `items` needs no users, and `unit` is the ratings' spread. Empty if lists are best without it, or there
/// are too few ratings to tell.
Buffer<float> choose_popularity_term(const RecommenderState& model, const FactorScorer& items, double unit,
                                     std::uint64_t seed, Run& run);

}  // namespace parlearn::detail
