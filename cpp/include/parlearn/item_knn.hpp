#pragma once
#include <cstdint>
#include <optional>

#include "parlearn/fit_extras.hpp"
#include "parlearn/half_life.hpp"
#include "parlearn/interactions.hpp"
#include "parlearn/recommender.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn {

/// Items that go together. With X the weighted likes, users by items, and d its column and row sums,
///   G_ij = d_i^-source_exponent * (sum over users u of X_ui X_uj d_u^-user_exponent) * d_j^-target_exponent
/// and a history x scores the items as x G, plus the popularity term. Cosine is (0.5, 0, 0.5), and RP3beta (1, 1,
/// beta). Whatever is left empty or "auto" is chosen on validation data.
struct ItemKnnOptions {
  std::int64_t n_neighbors = 100;  ///< The entries kept in each row of G.
  /// With times, it ages the events of the table and of each history. With only an order, those of each history.
  HalfLife half_life = "auto";
  std::optional<double> source_exponent;  ///< Each exponent is from 0 to 1.
  std::optional<double> user_exponent;
  std::optional<double> target_exponent;
  /// What the most popular item gains, in units of a typical item's largest entry. It starts no search of its own:
  /// without one, it is 0.
  std::optional<double> popularity_weight;
  std::uint64_t random_state = 0;  ///< Picks the validation data.
};

/// Fits clicks, plays or purchases. The returned model has been trained on all of `data`, and holds a copy of it.
/// Throws std::invalid_argument on bad data or options, if no value is above 0, and on a warm start or a checkpoint.
[[nodiscard]] Recommender fit_item_knn(const Interactions& data, const ItemKnnOptions& options = {},
                                       const RunContext& context = {}, const FitExtras& extras = {});

/// The settings that the model ended with, none left unset. Passed back, they train the same model with no search.
/// Throws std::invalid_argument on a model of another kind.
[[nodiscard]] ItemKnnOptions item_knn_settings(const Recommender& model);

}  // namespace parlearn
