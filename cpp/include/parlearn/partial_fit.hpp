#pragma once
#include <cstdint>

#include "parlearn/interactions.hpp"
#include "parlearn/recommender.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn {

/// What becomes of a pair that the model already has an event for.
enum class Duplicates : std::uint8_t {
  kAuto,   ///< kSum for a ranking model given events without values, else kLast.
  kLast,   ///< The new value replaces the old.
  kSum,    ///< The two add up.
  kError,  ///< Throws std::invalid_argument.
};

struct PartialFitOptions {
  Duplicates duplicates = Duplicates::kAuto;
};

/// A model that has learned from `data` as well as from this model's events; `model` stays as it is.
/// `data` has ids of its own. Those that are new get the next indices, and the others keep theirs.
/// Under the model's settings, it runs a few passes from the model's factors, or a fresh run if half of the events
/// are new. They join the history as the stage "update". Throws as the model's fit does, and std::invalid_argument
/// on a model without its events or on ids of another type than the model's.
/// Settings suit the amount of data that they were chosen on, so fit again once that has doubled.
[[nodiscard]] Recommender partial_fit(const Recommender& model, const Interactions& data,
                                      const PartialFitOptions& options = {}, const RunContext& context = {});

}  // namespace parlearn
