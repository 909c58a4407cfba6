#pragma once
// All of these are collective, and take a model that has its events.
#include <vector>

#include "core/run.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// The longest half-life whose lists are not clearly worse than the best at predicting the end of the training data
/// from what came before. None without times. Its trials join `history`, if that is given, as the stage "search".
HalfLife choose_half_life(const RecommenderState& model, Run& run, std::vector<Progress>* history = nullptr);

/// Throws as Decay does.
Trend make_trend(const RecommenderState& model, const HalfLife& half_life, Run& run);

inline Trend choose_trend(const RecommenderState& model, Run& run) {
  return make_trend(model, choose_half_life(model, run), run);
}

/// The trend after partial_fit. The half-life is chosen anew each time that the number of events passes a power of 2.
Trend update_trend(const RecommenderState& earlier, const RecommenderState& model, Run& run);

}  // namespace parlearn::detail
