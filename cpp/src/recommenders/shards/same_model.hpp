#pragma once
#include <string>

#include "ranks/ranks.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// Collective. Throws std::invalid_argument, calling the model `name`, unless every rank has the same ordinary model,
/// or the share that one fit on these ranks gave it. `any_gathered` allows gathered shares of a fit on other ranks.
void require_same_model(const RecommenderState& model, const std::string& name, bool any_gathered, Ranks& ranks);

}  // namespace parlearn::detail
