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
  /// Lists leave out each user's training items, and a test pair that is a training pair is not relevant.
  bool exclude_seen = true;
  bool baselines = true;  ///< False saves their time, and leaves their figures at 0.
};

/// Standard errors treat users, not ratings, as independent. They are NaN with fewer than two users.
struct RatingErrors {
  double rmse = 0;
  double mae = 0;
  double rmse_standard_error = 0;
  double mae_standard_error = 0;
};

/// Of the means in RankingMetrics; NaN with fewer than two users.
struct RankingStandardErrors {
  double precision = 0;
  double recall = 0;
  double ndcg = 0;
  double map = 0;
  double hit_rate = 0;
  double mrr = 0;
};

/// Means over the users with a relevant test item; NaN if there is none.
struct RankingMetrics {
  double precision = 0;  ///< Hits / k.
  double recall = 0;     ///< Hits / relevant items, unknown ones included.
  double ndcg = 0;       ///< Binary gains.
  double map = 0;        ///< Average precision, divided by min(k, relevant items).
  double coverage = 0;   ///< The share of the model's items that is on some list.
  double hit_rate = 0;   ///< 1 for a list with a hit.
  double mrr = 0;        ///< 1 / the rank of the first hit, or 0 with none.
  RankingStandardErrors standard_errors{};
};

/// A model's rating errors beside those of two baselines fitted to its training data.
struct RatingEvaluation {
  RatingErrors model;
  RatingErrors mean;
  RatingErrors biases;
};

/// The figures of Evaluation, over some of the users.
struct GroupEvaluation {
  std::optional<RatingEvaluation> ratings;
  RankingMetrics ranking;
  RankingMetrics popularity;
  std::optional<RankingMetrics> recent_popularity;
  std::int64_t n_ranked_users = 0;
  std::int64_t unlisted_users = 0;
};

/// The latest stretch of the training data, with both ends included. Dates are seconds since 1970, in UTC.
struct TimeWindow {
  double start = 0;
  double end = 0;
  TimeKind kind = TimeKind::kNumbers;
};

struct Evaluation {
  std::optional<RatingEvaluation> ratings;  ///< For models that predict ratings.
  RankingMetrics ranking;
  RankingMetrics popularity;
  std::int64_t n_events = 0;
  std::int64_t n_ranked_users = 0;  ///< Users with a relevant test item.
  std::int64_t unknown_users = 0;   ///< Distinct test ids that the model has no training event for.
  std::int64_t unknown_items = 0;
  std::int64_t seen_pairs = 0;  ///< Test pairs that are training pairs too.
  std::int64_t n_training_pairs = 0;
  std::int64_t unlisted_users = 0;  ///< Ranked users for whom evaluate_lists was given no list. They score 0.
  /// Where the training data has times: popularity within recent_window, which is chosen on the training data alone.
  std::optional<RankingMetrics> recent_popularity{};
  std::optional<TimeWindow> recent_window{};
  GroupEvaluation known{};  ///< Users with a training event; for a ranking model or for lists, with a like.
  GroupEvaluation cold{};   ///< The others.
};

/// Scores a model on held-out data, which has ids of its own. All items are ranked, and a relevant item loses every
/// tie. Cold users are judged on their popular items. The result has the same bits on any number of threads.
/// Throws std::invalid_argument on a model without its events, ids of another type than the model's, no events, a
/// non-finite value, an index out of range (kUnknown too), a repeated pair or a k below 1.
[[nodiscard]] Evaluation evaluate(const Recommender& model, const Interactions& test,
                                  const EvaluateOptions& options = {}, const RunContext& context = {});

/// The same for lists that were made from `train` by any means. Each event of `lists` puts an item on a user's list,
/// and its value is the rank. Ranks only order a list, lowest first, so they may have gaps. With exclude_seen, a
/// training item is dropped and later items move up. A repeat of an item takes a place, but is never a hit.
[[nodiscard]] Evaluation evaluate_lists(const Interactions& lists, const Interactions& train, const Interactions& test,
                                        const EvaluateOptions& options = {}, const RunContext& context = {});

}  // namespace parlearn
