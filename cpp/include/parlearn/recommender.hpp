#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "parlearn/catalog.hpp"
#include "parlearn/feature_matrix.hpp"
#include "parlearn/id_map.hpp"
#include "parlearn/interactions.hpp"
#include "parlearn/run_context.hpp"
#include "parlearn/views.hpp"

namespace parlearn {

namespace detail {
struct FilterState;
struct ModelCatalog;
struct RecommenderState;
struct RecommenderAccess;
}  // namespace detail

/// kMatrixFactorization and kBayesianMf predict ratings. The others are ranking models: they learn from likes, which
/// are the events above 0, they have no biases, and their scores only order the items for one user.
enum class RecommenderKind : std::uint8_t {
  kMatrixFactorization,
  kImplicitAls,
  kRoBiRank,
  kBilinearRanker,
  kPopularity,
  kItemKnn,
  kEase,
  kAutoRecommender,
  kBayesianMf,
};

/// A set of one model's items, from Recommender::item_filter. It keeps that model alive, and any thread may use it.
class PreparedFilter {
 public:
  [[nodiscard]] std::int64_t size() const;

 private:
  friend class Recommender;
  friend struct detail::RecommenderAccess;
  explicit PreparedFilter(std::shared_ptr<const detail::FilterState> state) : state_(std::move(state)) {}
  std::shared_ptr<const detail::FilterState> state_;
};

/// The items that meet all of these, as in RecommendOptions.
struct FilterOptions {
  std::optional<Span<const std::int32_t>> among{};
  Span<const std::int32_t> exclude{};
  std::vector<Condition> where{};
  std::optional<PreparedFilter> filter{};
};

struct RecommendOptions {
  std::int64_t n = 10;
  bool exclude_seen = true;                       ///< Leave out each user's training items.
  std::optional<Span<const std::int32_t>> among;  ///< Only these items. kUnknown is ignored.
  Span<const std::int32_t> exclude;               ///< Never these items. kUnknown is ignored.
  std::vector<Condition> where{};                 ///< Only items that meet them all. Each call reads the catalogue.
  std::optional<PreparedFilter> filter{};         ///< Only its items. By itself it costs next to nothing.
  std::vector<MaxPer> max_per{};
  bool explain = false;
};

/// Why an item is listed. kNone is for a new item of the catalogue that only fills a list up.
enum class Reason : std::uint8_t { kTaste, kSimilar, kNext, kAgain, kTrending, kContent, kNone };

/// History h is the items at places offsets[h] up to offsets[h + 1], oldest first.
struct Histories {
  Span<const std::int64_t> offsets;
  Span<const std::int32_t> items;
  RealSpan values{};  ///< One for each item, or none at all.
};

/// One list a query, best first. List q is positions offsets[q] to offsets[q + 1]; it is short, never padded.
struct Recommendations {
  std::vector<std::int64_t> offsets;
  std::vector<std::int32_t> items;
  std::vector<double> scores;
  std::vector<std::uint8_t> cold;  ///< For each list: 1 if it holds popular items, for want of a history.
  // With `explain`, for each entry.
  std::vector<Reason> reasons{};
  std::vector<std::int32_t> because{};  ///< The item of the history that adds most to the score, or kUnknown.
  std::vector<std::int64_t> places{};   ///< From rerank: where each entry was among the given items.
};

/// A trained model. A factor model's score(u, i) is global_bias + user_biases[u] + item_biases[i] +
/// user_factors[u].item_factors[i]; a model without factors gives empty views of them.
/// Immutable, cheap to copy, and safe to use from many threads at once. Views last as long as any copy does.
/// Users and items are indices, which user_ids() and item_ids() translate; kUnknown is allowed wherever one goes in,
/// except in similar_items. Any other index out of range, or an n below 1, throws std::invalid_argument.
/// Equal scores go to the lower index. The first list is slower: it builds an index of the items, which is kept.
class Recommender {
 public:
  [[nodiscard]] RecommenderKind kind() const;
  [[nodiscard]] const IdMap& user_ids() const;
  [[nodiscard]] const IdMap& item_ids() const;
  [[nodiscard]] MatrixView<const float> user_factors() const;
  [[nodiscard]] MatrixView<const float> item_factors() const;
  [[nodiscard]] Span<const float> user_biases() const;
  [[nodiscard]] Span<const float> item_biases() const;
  [[nodiscard]] double global_bias() const;
  /// How many events the model was trained on, and whether it still holds them.
  [[nodiscard]] std::int64_t n_events() const;
  [[nodiscard]] bool has_events() const;
  /// Every training pass, in order.
  [[nodiscard]] const std::vector<Progress>& history() const;

  /// Predicted ratings, clipped to the training range.
  /// If the user or the item is unknown or has no training event: the mean plus the other's bias.
  /// A ranking model gives the scores of recommend, which are not clipped. An unknown item gets a finite score below
  /// every known one.
  [[nodiscard]] std::vector<double> predict(Span<const std::int32_t> users, Span<const std::int32_t> items,
                                            const RunContext& context = {}) const;

  /// The best items for each user, by unclipped score; the same bits alone or in a batch, on any number of threads.
  /// A user with no history gets the most popular items, each scored by its share of the training events, which are
  /// decayed as by fit_popularity if they have times. A model of ratings adds a popularity term to the order, though
  /// not to the scores, unless `among` is given. A ranking model counts only likes, both as a history and as
  /// popularity. exclude_seen throws std::invalid_argument unless has_events().
  [[nodiscard]] Recommendations recommend(Span<const std::int32_t> users, const RecommendOptions& options = {},
                                          const RunContext& context = {}) const;

  /// One list for a new user who gave `items`, oldest first, these `values`, with no retraining.
  /// Without values, each item counts as given the highest training rating, or a ranking model's median like.
  /// A repeated item keeps its last value, or without values adds up for a ranking model.
  /// Items that are unknown or have no training event are passed over; if none is left, or for a ranking model no
  /// like, the list is cold. exclude_seen leaves out `items`.
  [[nodiscard]] Recommendations recommend_for(Span<const std::int32_t> items, RealSpan values = {},
                                              const RecommendOptions& options = {},
                                              const RunContext& context = {}) const;

  /// The list of recommend_for for each history, with the same bits, made in parallel.
  [[nodiscard]] Recommendations recommend_for_each(const Histories& histories, const RecommendOptions& options = {},
                                                   const RunContext& context = {}) const;
  /// A list for each of the data's users, from its events alone, in their order and with their times if it has those.
  /// Its items are matched with the model's by id, and its users are never looked up.
  [[nodiscard]] Recommendations recommend_for_each(const Interactions& histories, const RecommendOptions& options = {},
                                                   const RunContext& context = {}) const;

  /// One list of the other items, the most like this known item first. With factors, that is by their cosine, and a
  /// zero vector's is 0. A model with no such measure throws std::invalid_argument.
  [[nodiscard]] Recommendations similar_items(std::int32_t item, std::int64_t n = 10,
                                              const RunContext& context = {}) const;
  /// The same for each of these items, under the options' n, filters and max_per.
  [[nodiscard]] Recommendations similar_items(Span<const std::int32_t> items, const RecommendOptions& options = {},
                                              const RunContext& context = {}) const;
  /// For each of these known users, the others by the cosine of their factors. The lists' `items` are users.
  [[nodiscard]] Recommendations similar_users(Span<const std::int32_t> users, std::int64_t n = 10,
                                              const RunContext& context = {}) const;

  /// For each user q, the first n of its candidates, which are the items at places offsets[q] up to offsets[q + 1].
  /// A model of ratings orders them by the rating alone. Unknown items come last, and ties stay in the given order.
  [[nodiscard]] Recommendations rerank(Span<const std::int32_t> users, Span<const std::int64_t> offsets,
                                       Span<const std::int32_t> items, std::optional<std::int64_t> n = std::nullopt,
                                       const RunContext& context = {}) const;

  /// Null if it has none.
  [[nodiscard]] const Catalog* catalog() const;
  /// A copy with this catalogue in place of any other. It shares all that was learned. New ids join item_ids(), after
  /// the others. `features` has a row for each of the catalogue's, for a model that places items by their content.
  /// Any other model lists new items last, finds none similar to them, and predicts for them as for kUnknown.
  [[nodiscard]] Recommender with_catalog(const Catalog& catalog,
                                         const std::optional<FeatureMatrix>& features = std::nullopt,
                                         const RunContext& context = {}) const;
  /// A filter for any number of this model's requests.
  [[nodiscard]] PreparedFilter item_filter(const FilterOptions& options, const RunContext& context = {}) const;

 private:
  friend struct detail::RecommenderAccess;
  explicit Recommender(std::shared_ptr<const detail::RecommenderState> state);
  std::shared_ptr<const detail::RecommenderState> state_;
  std::shared_ptr<const detail::ModelCatalog> catalog_;
};

}  // namespace parlearn
