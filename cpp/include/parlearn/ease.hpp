#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "parlearn/fit_extras.hpp"
#include "parlearn/half_life.hpp"
#include "parlearn/interactions.hpp"
#include "parlearn/recommender.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn {

/// EASE (Steck, 2019). With X the weighted likes, users by items, B has a zero diagonal and minimises
///   |X - X B|^2 + regularization * |B|^2
/// and a history x scores the items as x B, plus the popularity term.
/// Whatever is left empty or "auto" is chosen on validation data.
struct EaseOptions {
  std::optional<double> regularization;  ///< Above 0.
  HalfLife half_life = "auto";           ///< As in ItemKnnOptions.
  /// "dense" is exact, in 4 n^2 bytes and n^3 operations for n items. "sparse" regresses each item on a block of its
  /// neighbours, in linear time and memory. "auto" goes by the numbers of items and events.
  std::string solver = "auto";
  std::optional<double> popularity_weight;  ///< As in ItemKnnOptions.
  std::uint64_t random_state = 0;           ///< Picks the validation data.
};

/// Throws as fit_item_knn does, and MemoryLimitError before it starts on a table that is too large.
[[nodiscard]] Recommender fit_ease(const Interactions& data, const EaseOptions& options = {},
                                   const RunContext& context = {}, const FitExtras& extras = {});

/// The settings that the model ended with, none left unset. Passed back, they train the same model with no search.
/// Throws std::invalid_argument on a model of another kind.
[[nodiscard]] EaseOptions ease_settings(const Recommender& model);

}  // namespace parlearn
