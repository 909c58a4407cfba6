#pragma once
#include <cstdint>
#include <optional>
#include <string>

#include "parlearn/fit_extras.hpp"
#include "parlearn/interactions.hpp"
#include "parlearn/recommender.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn {

/// Every solver minimises, over the observed ratings, with n the number of ratings in a row or column:
///   sum (rating - mean - b_u - c_i - w_u.h_i)^2
///     + regularization * sum n^regularization_exponent (|w_u|^2 + |h_i|^2)
///     + bias_regularization * sum n^bias_regularization_exponent (b_u^2 + c_i^2)
struct MatrixFactorizationOptions {
  std::int64_t n_factors = 64;
  /// "auto", "sgd" (or "dsgd"), "hogwild", "nomad", "als", "ccd" or "ccd++".
  /// Hogwild and NOMAD depend on timing; the others give the same bits on any number of threads.
  std::string solver = "auto";
  /// In the ratings' units. Left empty ("auto" in Python), it is searched for, with the penalties left unset.
  std::optional<double> regularization;
  std::optional<double> regularization_exponent;       ///< From 0 to 1. Without a search, 1.
  std::optional<double> bias_regularization;           ///< Without a search, `regularization`.
  std::optional<double> bias_regularization_exponent;  ///< From 0 to 1. Without a search, the factors' exponent.
  /// Passes over all the data; with early stopping, the most that may be run.
  std::optional<int> max_iter;
  /// Choose the number of passes on validation data. Left empty: only if max_iter is empty.
  std::optional<bool> early_stopping;
  /// The first step of the SGD solvers, on ratings scaled to unit deviation. Other solvers refuse it.
  std::optional<double> learning_rate;
  bool biases = true;        ///< False drops the mean and both biases.
  bool nonnegative = false;  ///< Keeps the factors at or above 0. ALS refuses it.
  std::uint64_t random_state = 0;
};

/// Fits ratings. The returned model has been trained on all of `data`, and holds a copy of it.
/// Throws std::invalid_argument on no events, a non-finite value, an index out of range, a repeated pair or a
/// bad option; also MemoryLimitError, DivergenceError and Interrupted.
[[nodiscard]] Recommender fit_matrix_factorization(const Interactions& data,
                                                   const MatrixFactorizationOptions& options = {},
                                                   const RunContext& context = {}, const FitExtras& extras = {});

/// The settings that the model ended with, none left unset but learning_rate where the solver takes none.
/// Passed back, they train the same model with no search. Throws std::invalid_argument on a model of another kind.
[[nodiscard]] MatrixFactorizationOptions matrix_factorization_settings(const Recommender& model);

}  // namespace parlearn
