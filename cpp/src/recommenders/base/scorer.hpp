#pragma once
// What a kind of recommender adds to the ids, events and popularity that all of them have. See docs/architecture.md.
#include <any>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/run.hpp"
#include "parlearn/recommender.hpp"
#include "recommenders/base/item_filter.hpp"
#include "recommenders/base/user_query.hpp"

namespace parlearn::detail {

class ContainerReader;
class ContainerWriter;
class Scorer;
class Update;

/// Each kind defines one of these, and recommenders/codecs/scorer_kinds.cpp lists them.
struct ScorerKind {
  RecommenderKind id;
  const char* name;  ///< In model files.
  /// Reads what Scorer::write wrote, and refuses the file unless all that the scorer relies on holds.
  /// `model` is complete but for its scorer.
  std::shared_ptr<Scorer> (*read)(const ContainerReader& file, const std::string& prefix,
                                  const RecommenderState& model);
  bool predicts_ratings = false;  ///< The others rank items, and their scores have no unit.
};

/// Takes the list of query `index`, best first, once for each query and from any thread. The views last until it
/// returns.
using DeliverList = std::function<void(std::int64_t index, Span<const std::int32_t> ids, RealSpan scores)>;

/// What may be in the lists of a request.
struct Candidates {
  [[nodiscard]] bool allows(std::int32_t item) const;

  const ItemFilter* among = nullptr;    ///< Null for all the model's items.
  Span<const std::int32_t> excluded{};  ///< In ascending order.
};

/// The n best candidates of each query, less its masked items. A list is short only if no candidate is left.
struct ListRequest {
  QueryBatch queries;
  std::int64_t n = 0;  ///< From 1 to the number of items.
  Candidates candidates;
  DeliverList deliver;
};

/// Query q is paired with the items at places offsets[q] up to offsets[q + 1]. None is kUnknown; they may repeat.
struct PairRequest {
  QueryBatch queries;
  Span<const std::int64_t> offsets;
  Span<const std::int32_t> items;
};

enum class Axis : std::uint8_t { kUsers, kItems };

/// The n candidates most like each source, never itself. Sources and candidates are all items, or all users.
struct SimilarRequest {
  Axis axis = Axis::kItems;
  Span<const std::int32_t> sources;
  std::int64_t n = 0;  ///< From 1 to the number of items or users.
  Candidates candidates;
  DeliverList deliver;
};

struct Explanation {
  Reason reason = Reason::kTaste;   ///< kTaste is the user's factors, or the history as a whole.
  std::int32_t because = kUnknown;  ///< The query's item that adds most to the score, if any adds to it.
};

/// What a scorer is told of a catalogue.
struct CatalogItems {
  const IdMap& ids;               ///< The model's items, and then the catalogue's new ones.
  Span<const std::int32_t> rows;  ///< Each item's row of the features, or kUnknown if the catalogue lacks the item.
  const FeatureMatrix* features;  ///< Unchecked but for the number of rows. Null if the caller made none.
};

struct WriteOptions {
  std::string prefix;  ///< Goes before every name, so that a scorer can write another that it holds.
  bool events;         ///< If false, nothing may be written from which a user's events could be read.
  Ranks& user_ranks;   ///< Each of them has the rows of its own users.
};

/// What the accessors of Recommender give. All are empty for a model without factors.
struct FactorViews {
  MatrixView<const float> users;
  MatrixView<const float> items;
  Span<const float> user_biases;
  Span<const float> item_biases;
};

/// The predictions of a model of ratings, clipped to the training range. Either index may be kUnknown.
class RatingPredictor {
 public:
  virtual ~RatingPredictor() = default;
  [[nodiscard]] virtual double rating(const RecommenderState& model, std::int32_t user, std::int32_t item) const = 0;
  /// From the baseline that has only a mean and biases.
  [[nodiscard]] virtual double baseline(const RecommenderState& model, std::int32_t user, std::int32_t item) const = 0;
};

/// What becomes of known users once a model has been saved without its events.
enum class EventUse : std::uint8_t {
  kNone,      ///< The scorer never reads a known user's events.
  kOptional,  ///< It still scores them, without their events.
  kRequired   ///< The recommender refuses them, and asks for recommend_for.
};

/// Once fitted or loaded, a scorer never changes, and it takes no lock: what it derives goes in a Lazy.
/// Every call gets the model that the scorer belongs to, checked arguments, and no query that is_cold.
/// A query's result has the same bits alone or in a batch, under any filter and on any number of threads.
class Scorer {
 public:
  virtual ~Scorer() = default;

  [[nodiscard]] virtual const ScorerKind& kind() const = 0;
  /// The kind's options struct, with every tuned option set to the value that was chosen.
  [[nodiscard]] virtual std::any settings() const = 0;
  [[nodiscard]] virtual EventUse event_use() const = 0;
  [[nodiscard]] virtual FactorViews factors() const { return {}; }
  /// Not null if the kind predicts ratings.
  [[nodiscard]] virtual const RatingPredictor* ratings() const { return nullptr; }

  /// Whether the query has no usable history (a cold start), so that the recommender lists popular items itself. By
  /// default that holds for a known user with no like, and for a history with no like of an item that somebody else
  /// liked.
  [[nodiscard]] virtual bool is_cold(const RecommenderState& model, const UserQuery& query) const;

  virtual void select(const RecommenderState& model, const ListRequest& request, Run& run) const = 0;
  /// The score that select gives each pair, at the pair's place.
  virtual void score(const RecommenderState& model, const PairRequest& request, Span<double> scores,
                     Run& run) const = 0;
  /// A finite number that no known user's score is below. Unknown items are given less.
  [[nodiscard]] virtual double lowest_score(const RecommenderState& model, Run& run) const = 0;
  /// By default it throws std::invalid_argument, saying that the model has no such measure.
  virtual void select_similar(const RecommenderState& model, const SimilarRequest& request, Run& run) const;
  /// By default the reason is kTaste, and `because` is found by scoring the events again with each item left out.
  /// Of a long history it tries only the items whose factors are nearest to a listed item's.
  virtual void explain(const RecommenderState& model, const PairRequest& request, Span<Explanation> explanations,
                       Run& run) const;

  /// The model with exactly the items `items.ids`, if this scorer can score items by their features. The default is
  /// null: the model stays as it is, and the recommender lists the new items last.
  [[nodiscard]] virtual std::shared_ptr<const RecommenderState> with_items(const RecommenderState& model,
                                                                           const CatalogItems& items, Run& run) const;
  /// The model after partial_fit: usually update.state(), with a new scorer under this one's settings.
  [[nodiscard]] virtual RecommenderState update(const Update& update, Run& run) const = 0;
  /// Adds the settings and all that was learned. The writer may point into the scorer and the model.
  virtual void write(const RecommenderState& model, ContainerWriter& file, const WriteOptions& options) const = 0;
};

}  // namespace parlearn::detail
