#pragma once
#include <optional>

#include "parlearn/checkpoint.hpp"
#include "parlearn/interactions.hpp"
#include "parlearn/recommender.hpp"

namespace parlearn {

/// What a recommender's fit may use besides its data.
struct FitExtras {
  /// Used in place of an internal split, and never trained on. Indices are those of the training data.
  std::optional<Events> validation;
  /// A model of the same kind and n_factors, whose factors are the start for the ids that it shares with the data.
  std::optional<Recommender> warm_start;
  CheckpointOptions checkpoint{};
};

}  // namespace parlearn
