#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "parlearn/interactions.hpp"
#include "parlearn/recommender.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn {

/// A blend of signals: factors, item and user neighbours, EASE, transitions, sequence factors, trends, popularity and
/// repeats. A small network orders their candidates. It learns from a validation set that the signals have not seen.
struct AutoRecommenderOptions {
  std::int64_t n_factors = 64;
  /// The validation set: "time" (the latest events), "last" (users' last events) or "random".
  /// Left empty ("auto" in Python), it is the first of these that gives enough queries with a history.
  std::optional<std::string> validation_split;
  /// Which of "item_neighbors", "user_neighbors", "ease", "transitions" and "sequence" to use if the data allows, with
  /// commas between. The other signals are always used. Left empty, they are selected on the validation set.
  std::optional<std::string> signals;
  std::uint64_t random_state = 0;
};

/// Fits clicks, plays, purchases or ratings, with their times or order if `data` has occurrences.
/// recommend answers the question that validation_split asks, and recommend_for "what next".
/// Throws as fit_robirank does, and std::invalid_argument if the data lacks the times or order for validation_split.
[[nodiscard]] Recommender fit_auto_recommender(const Interactions& data, const AutoRecommenderOptions& options = {},
                                               const RunContext& context = {});

/// The settings that the model ended with, none left unset. Passed back, they train the same model with no search.
/// Throws std::invalid_argument on a model of another kind.
[[nodiscard]] AutoRecommenderOptions auto_recommender_settings(const Recommender& model);

/// Scores are NDCG@10 among the blend's candidates, on a sample of the validation set. They are NaN if there was none.
struct SignalReport {
  std::string name;
  bool used = false;
  double ndcg = 0;  ///< Of the signal alone, with seen items neither listed nor relevant.
  double ndcg_with_repeats = 0;
  double part = 0;  ///< Its share in the variation of the blend's scores.
};

struct BlendReport {
  std::vector<SignalReport> signals;  ///< Those that were tried.
  double ndcg = 0;                    ///< Of the blend, by networks that never trained on a query's user.
  double ndcg_with_repeats = 0;
  double standard_error = 0;  ///< Of `ndcg`.
};

/// Throws std::invalid_argument on a model of another kind.
[[nodiscard]] BlendReport blend_report(const Recommender& model);

}  // namespace parlearn
