#pragma once
#include "core/run.hpp"
#include "recommenders/base/scorer.hpp"
#include "recommenders/base/state.hpp"
#include "recommenders/item_models/fields.hpp"

namespace parlearn::detail {

extern const ScorerKind kItemKnnKind;
extern const ScorerKind kEaseKind;

/// Gives the model a scorer with a table of its events. Every option must be set.
template <class Options>  // ItemKnnOptions or EaseOptions
void learn_table_scorer(const Options& options, RecommenderState& model, Run& run);

}  // namespace parlearn::detail
