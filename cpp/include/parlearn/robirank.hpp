#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "parlearn/fit_extras.hpp"
#include "parlearn/interactions.hpp"
#include "parlearn/recommender.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn {

/// Minimises the robust ranking loss (Yun, Raman and Vishwanathan, 2014).
struct RoBiRankOptions {
  std::int64_t n_factors = 64;
  /// Left empty ("auto" in Python), it is searched for.
  std::optional<double> regularization;
  std::optional<double> regularization_exponent;  ///< From 0 to 1. Without a search, 1.
  std::optional<std::string> confidence;
  std::optional<double> learning_rate;
  std::optional<int> max_iter;
  std::optional<bool> early_stopping;
  std::uint64_t random_state = 0;
};

/// Fits clicks, plays or purchases. A value below 0 is a dislike, and a value of 0 only marks the item as seen.
/// The returned model has been trained on all of `data`, and holds a copy of it.
/// Throws as fit_matrix_factorization does, and std::invalid_argument if no value is above 0.
[[nodiscard]] Recommender fit_robirank(const Interactions& data, const RoBiRankOptions& options = {},
                                       const RunContext& context = {}, const FitExtras& extras = {});

/// The settings that the model ended with, none left open. Passed back, they train the same model with no search.
/// Throws std::invalid_argument on a model of another kind.
[[nodiscard]] RoBiRankOptions robirank_settings(const Recommender& model);

}  // namespace parlearn
