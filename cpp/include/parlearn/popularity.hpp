#pragma once
#include "parlearn/half_life.hpp"
#include "parlearn/interactions.hpp"
#include "parlearn/recommender.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn {

/// An item's score is its share of all likes, where a like counts 2^(-age / half_life) at its pair's latest occurrence.
struct PopularityOptions {
  /// "auto" takes the one that best predicts the latest tenth of the data: none if there are no times, or no drift.
  HalfLife half_life = "auto";
};

/// The same list for everybody, less what each has seen. Nothing in it is random.
/// Throws as fit_implicit_als does, and std::invalid_argument on a half-life for data with no times or order.
[[nodiscard]] Recommender fit_popularity(const Interactions& data, const PopularityOptions& options = {},
                                         const RunContext& context = {});

/// The settings that the model ended with. Throws std::invalid_argument on a model of another kind.
[[nodiscard]] PopularityOptions popularity_settings(const Recommender& model);

}  // namespace parlearn
