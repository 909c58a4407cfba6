#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "parlearn/evaluate.hpp"
#include "parlearn/feature_matrix.hpp"
#include "parlearn/id_map.hpp"
#include "parlearn/interactions.hpp"
#include "parlearn/recommender.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn {

namespace detail {
struct BilinearRankerState;
struct RankerAccess;
}  // namespace detail

/// A row of features for each id.
struct FeatureTable {
  FeatureMatrix features;
  IdMap ids;  ///< Left empty, the ids are the row numbers.
};

/// In a fit, a side without a table is known by id alone: each of its ids is a feature.
struct SideFeatures {
  std::optional<FeatureTable> users;
  std::optional<FeatureTable> items;
};

/// Minimises the loss of LinearRankerOptions, with users for queries, items for documents, and the scores
///   f(u, i) = (1, features of u)' M (features of i)
/// on features that are centred and divided by their spread. The penalty is regularization / 2 * |M|^2.
struct BilinearRankerOptions {
  /// Left empty ("auto" in Python), it is the one with the least loss on held-out events.
  std::optional<double> regularization;
  /// An event's gain, from the size v of its value: "log" (ln(1 + v)), "linear" (v), "binary" (1) or
  /// "graded" (2^v - 1). Its r is that over the user's ideal DCG.
  std::string confidence = "log";
  /// S is estimated from a fixed sample of this many items, which a few users share; it is exact if there are no more.
  /// Left empty: at least 256, and more on small data.
  std::optional<std::int64_t> n_rivals;
  int max_iter = 500;  ///< The most iterations of L-BFGS.
  double tol = 1e-3;   ///< On the gradient's norm, scaled to be roughly the change in scores that remains.
  std::uint64_t random_state = 0;
};

/// A trained model. Immutable, cheap to copy, and safe to use from many threads at once.
/// Users and items are indices, which user_ids() and item_ids() translate: every row of the tables, with events or not.
/// kUnknown throws std::invalid_argument on a side that has features, as any other index out of range does.
class BilinearRanker {
 public:
  [[nodiscard]] const IdMap& user_ids() const;
  [[nodiscard]] const IdMap& item_ids() const;
  /// 0 for a side that is known by id alone.
  [[nodiscard]] std::int64_t n_user_features() const;
  [[nodiscard]] std::int64_t n_item_features() const;
  /// M in the features' own units, row-major, the row of the constant first. It gives the scores less a constant for
  /// each user. A side that is known by id alone has a feature for each id.
  [[nodiscard]] std::vector<double> coefficients(const RunContext& context = {}) const;
  /// The settings that the model ended with. Passed back, they train the same model with no search.
  [[nodiscard]] const BilinearRankerOptions& settings() const;
  /// False if L-BFGS stopped short of `tol`.
  [[nodiscard]] bool converged() const;
  /// Each regularization tried, then each iteration. Losses are per unit of r.
  [[nodiscard]] const std::vector<Progress>& history() const;

  /// A score for each pair. Only differences within a user have a meaning. An unknown user has none of the
  /// ids' features, and an unknown item scores below every known one.
  [[nodiscard]] std::vector<double> predict(Span<const std::int32_t> users, Span<const std::int32_t> items,
                                            const RunContext& context = {}) const;

  /// As Recommender::recommend. Only kUnknown gets the cold list of popular items.
  [[nodiscard]] Recommendations recommend(Span<const std::int32_t> users, const RecommendOptions& options = {},
                                          const RunContext& context = {}) const;

  /// As Recommender's. A history has no features, so its factors are inferred from its items' and the known users'.
  /// Of a value, only the sign counts.
  [[nodiscard]] Recommendations recommend_for(Span<const std::int32_t> items, RealSpan values = {},
                                              const RecommendOptions& options = {},
                                              const RunContext& context = {}) const;
  [[nodiscard]] Recommendations recommend_for_each(const Histories& histories, const RecommendOptions& options = {},
                                                   const RunContext& context = {}) const;
  [[nodiscard]] Recommendations recommend_for_each(const Interactions& histories, const RecommendOptions& options = {},
                                                   const RunContext& context = {}) const;
  /// As Recommender::similar_items.
  [[nodiscard]] Recommendations similar_items(std::int32_t item, std::int64_t n = 10,
                                              const RunContext& context = {}) const;
  [[nodiscard]] Recommendations similar_items(Span<const std::int32_t> items, const RecommendOptions& options = {},
                                              const RunContext& context = {}) const;
  // These too are as Recommender's. An item of the catalogue is scored once with_features has brought its features.
  [[nodiscard]] Recommendations similar_users(Span<const std::int32_t> users, std::int64_t n = 10,
                                              const RunContext& context = {}) const;
  [[nodiscard]] Recommendations rerank(Span<const std::int32_t> users, Span<const std::int64_t> offsets,
                                       Span<const std::int32_t> items, std::optional<std::int64_t> n = std::nullopt,
                                       const RunContext& context = {}) const;
  [[nodiscard]] const Catalog* catalog() const;
  [[nodiscard]] BilinearRanker with_catalog(const Catalog& catalog, const RunContext& context = {}) const;
  [[nodiscard]] PreparedFilter item_filter(const FilterOptions& options, const RunContext& context = {}) const;

  /// A copy that also scores these users and items, with no retraining. New ids come after the others, and a known id
  /// takes its new features. A table without ids must have a row for every known id.
  [[nodiscard]] BilinearRanker with_features(const SideFeatures& features, const RunContext& context = {}) const;

 private:
  friend struct detail::RankerAccess;
  explicit BilinearRanker(std::shared_ptr<const detail::BilinearRankerState> state);
  std::shared_ptr<const detail::BilinearRankerState> state_;
};

/// Trains on all of `data`, with the same bits on any number of threads. A value below 0 is a dislike, and a value of 0
/// only marks the item as seen. Rows of the tables that have no event take no part in training.
/// `validation` has ids of its own, and replaces the internal folds.
/// Throws as fit_robirank does, and std::invalid_argument on no table, bad features, or an event whose id has none.
[[nodiscard]] BilinearRanker fit_bilinear_ranker(const Interactions& data, const SideFeatures& features,
                                                 const BilinearRankerOptions& options = {},
                                                 const RunContext& context = {},
                                                 const std::optional<Interactions>& validation = std::nullopt);

/// As for a Recommender. Users who have features but no training event are judged on their own lists.
[[nodiscard]] Evaluation evaluate(const BilinearRanker& model, const Interactions& test,
                                  const EvaluateOptions& options = {}, const RunContext& context = {});

}  // namespace parlearn
