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

/// Minimises the robust ranking loss (Yun, Raman and Vishwanathan, 2014), with n the likes and dislikes of a row:
///   sum over likes (u, i) of r_ui log2(1 + sum over items j != i of log2(1 + 2^(w_u.h_j - w_u.h_i)))
///     + the same over dislikes, with the scores negated
///     + regularization / 2 * sum n^regularization_exponent (|w_u|^2 + |h_i|^2)
struct RoBiRankOptions {
  std::int64_t n_factors = 64;
  /// Left empty ("auto" in Python), it is searched for, and the exponent and the step follow the data if left unset.
  std::optional<double> regularization;
  std::optional<double> regularization_exponent;  ///< From 0 to 1. Without a search, 1.
  /// r for a value that is x times the user's typical one: "linear" (x), "log" (ln(1 + x), the default) or
  /// "binary" (1). Each user's weights are scaled to average 1.
  std::optional<std::string> confidence;
  std::optional<double> learning_rate;  ///< The initial learning rate. Without a search, 0.4.
  /// Passes over all the data; with early stopping, the most that may be run.
  std::optional<int> max_iter;
  /// Choose the number of passes on validation data. Left empty: only if max_iter is empty.
  std::optional<bool> early_stopping;
  std::uint64_t random_state = 0;
  /// Multiplies each r by 2^(-age / half_life), with the age of the pair's latest occurrence. It needs times or an
  /// order, and cannot be "auto".
  HalfLife half_life{};
  /// The weight of a popularity prior: the most that it adds to a score, in units of a typical like's score.
  /// Left empty, it is chosen on validation data if regularization is, and is otherwise 0.
  std::optional<double> popularity_weight{};
};

/// Fits clicks, plays or purchases. A value below 0 is a dislike, and a value of 0 only marks the item as seen.
/// The returned model has been trained on all of `data`, and holds a copy of it.
/// Throws as fit_matrix_factorization does, and std::invalid_argument if no value is above 0.
[[nodiscard]] Recommender fit_robirank(const Interactions& data, const RoBiRankOptions& options = {},
                                       const RunContext& context = {}, const FitExtras& extras = {});

/// The settings that the model ended with, none left unset. Passed back, they train the same model with no search.
/// Throws std::invalid_argument on a model of another kind.
[[nodiscard]] RoBiRankOptions robirank_settings(const Recommender& model);

}  // namespace parlearn
