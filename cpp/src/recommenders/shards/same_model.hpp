#pragma once
#include <string>

#include "ranks/ranks.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// Collective. Throws std::invalid_argument, calling the model `name`, unless all ranks hold the same unsharded model,
/// or each holds its own shard of one fit on this communicator. With `allow_gathered`, a model fitted on another
/// communicator also passes if its users were gathered.
void require_same_model(const RecommenderState& model, const std::string& name, bool allow_gathered, Ranks& ranks);

}  // namespace parlearn::detail
