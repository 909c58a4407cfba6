#pragma once
#include <cstdint>
#include <optional>

#include "parlearn/interactions.hpp"
#include "parlearn/recommender.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn {

struct EvaluateOptions {
  std::int64_t k = 10;
  std::optional<double> min_value;  ///< Relevant: at least this. Left empty: above 0.
};

struct RatingErrors {
  double rmse = 0;
  double mae = 0;
};

/// Means over the users with a relevant test item; NaN if there is none.
struct RankingMetrics {
  double precision = 0;  ///< Hits / k.
  double recall = 0;     ///< Hits / relevant items, unknown ones included.
  double ndcg = 0;       ///< Binary gains.
  double map = 0;        ///< Average precision, divided by min(k, relevant items).
  double coverage = 0;   ///< The share of the model's items that is on some list.
};

/// A model's rating errors beside those of two baselines fitted to its training data.
struct RatingEvaluation {
  RatingErrors model;
  RatingErrors mean;
  RatingErrors biases;
};

struct Evaluation {
  std::optional<RatingEvaluation> ratings;  ///< For models that predict ratings.
  RankingMetrics ranking;
  RankingMetrics popularity;
  std::int64_t n_events = 0;
  std::int64_t n_ranked_users = 0;  ///< Users with a relevant test item.
  std::int64_t unknown_users = 0;   ///< Distinct test ids that the model has no training event for.
  std::int64_t unknown_items = 0;
  std::int64_t seen_pairs = 0;  ///< Test pairs that are training pairs too, which no list can hold.
};

/// Scores a model on held-out data, which has ids of its own. All items are ranked, less the user's training
/// items, and a relevant item loses every tie. Cold users are judged on their popular items. Memory is linear in the
/// test data, and the result has the same bits on any number of threads.
/// Throws std::invalid_argument on a model without its events, ids of another type than the model's, no events, a
/// non-finite value, an index out of range (kUnknown too), a repeated pair or a k below 1.
[[nodiscard]] Evaluation evaluate(const Recommender& model, const Interactions& test,
                                  const EvaluateOptions& options = {}, const RunContext& context = {});

}  // namespace parlearn
