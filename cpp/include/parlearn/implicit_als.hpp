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

/// Minimises, over all pairs of a user and an item (Hu, Koren and Volinsky, 2008):
///   sum c_ui (p_ui - w_u.h_i)^2 + regularization * sum over users and items of C^regularization_exponent |factors|^2
/// p is 1 for a value above 0, else 0. c is 1 + alpha * strength(|value|), and 1 for a pair with no event.
/// C is the sum of c over all the pairs of that user or item.
struct ImplicitAlsOptions {
  std::int64_t n_factors = 64;
  std::string solver = "auto";  ///< "cg" (conjugate gradient), which "auto" means, or "cholesky" (exact solves).
  /// Left empty ("auto" in Python), it is searched for, with whatever else is left unset.
  std::optional<double> regularization;
  std::optional<double> regularization_exponent;  ///< From 0 to 1. Without a search, 0.
  std::optional<double> alpha;                    ///< Without a search, 1.
  /// The strength of a value v: "linear" (v), "log" (ln(1 + v)) or "binary" (1). Without a search, "linear".
  std::optional<std::string> confidence;
  /// Passes over all the data; with early stopping, the most that may be run.
  std::optional<int> max_iter;
  /// Choose the number of passes on validation data. Left empty: only if max_iter is empty.
  std::optional<bool> early_stopping;
  std::uint64_t random_state = 0;
  /// Multiplies each c - 1 by 2^(-age / half_life), with the age of the pair's latest occurrence. It needs times or an
  /// order, and cannot be "auto".
  HalfLife half_life{};
  /// The weight of a popularity prior: the most that it adds to a score, in units of a typical like's score.
  /// Left empty, it is chosen on validation data if regularization is, and is otherwise 0.
  std::optional<double> popularity_weight{};
};

/// Fits clicks, plays or purchases. A value below 0 is a dislike, and a value of 0 only marks the item as seen.
/// The returned model has been trained on all of `data`, and holds a copy of it.
/// Throws as fit_matrix_factorization does, and std::invalid_argument if no value is above 0 or a c is above 1e10.
[[nodiscard]] Recommender fit_implicit_als(const Interactions& data, const ImplicitAlsOptions& options = {},
                                           const RunContext& context = {}, const FitExtras& extras = {});

/// The settings that the model ended with, none left unset. Passed back, they train the same model with no search.
/// Throws std::invalid_argument on a model of another kind.
[[nodiscard]] ImplicitAlsOptions implicit_als_settings(const Recommender& model);

}  // namespace parlearn
