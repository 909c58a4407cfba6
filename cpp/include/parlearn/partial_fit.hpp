#pragma once
#include "parlearn/interactions.hpp"
#include "parlearn/recommender.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn {

struct PartialFitOptions {
  /// For a pair that the model already has. kAuto is kSum for a model of counts, and for a ranking model that is given
  /// counts or no values; else kLast, by which an event that is older than the model's does not replace it.
  Duplicates duplicates = Duplicates::kAuto;
};

/// A model that has learned from `data` as well as from this model's events; `model` stays as it is.
/// `data` has ids of its own. Those that are new get the next indices, and the others keep theirs.
/// Under the model's settings, it runs a few passes from the model's factors, or a fresh run if half of the events
/// are new. They join the history as the stage "update". Throws as the model's fit does, and std::invalid_argument
/// on a model without its events or on ids of another type than the model's.
/// A few events in a long log change only the rows concerned; the history then ends with the stage "deferred".
/// A model that keeps occurrences appends the new ones, at its latest time if they have none; dates and plain numbers
/// do not mix. A model that keeps none ignores the new times.
/// Settings suit the amount of data that they were chosen on, so fit again once that has doubled.
[[nodiscard]] Recommender partial_fit(const Recommender& model, const Interactions& data,
                                      const PartialFitOptions& options = {}, const RunContext& context = {});

}  // namespace parlearn
