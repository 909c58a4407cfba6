#pragma once
// AutoRecommender is a two-stage recommender. Several base models, the "signals", generate candidates, and a small
// neural network ranks them by features from all the signals. blend_training.hpp is where a fit starts.
#include <memory>
#include <string>
#include <utility>

#include "recommenders/blend/blend_training.hpp"
#include "recommenders/blend/content_signal.hpp"
#include "recommenders/blend/fit.hpp"
#include "recommenders/factor_models/factor_scorer.hpp"
#include "support/lazy.hpp"

namespace parlearn::detail {

/// All that the file of an AutoRecommender holds, beside what every recommender's does.
struct BlendModel {
  AutoRecommenderOptions settings;
  Signals signals;
  std::shared_ptr<Scorer> factors;  ///< RoBiRank's.
  std::shared_ptr<const RankerNetwork> ranker;
  SignalSet measured;                              ///< The signals that `scores` has figures for.
  SignalScores scores;                             ///< On the validation queries.
  std::int64_t n_fitted = 0;                       ///< The occurrences that the tables were last fitted on.
  std::shared_ptr<const ContentSignal> content{};  ///< Null unless a catalogue brought items with no event.
};

class BlendScorer final : public Scorer {
 public:
  explicit BlendScorer(BlendModel&& blend)
      : blend_(std::move(blend)),
        split_(choose("validation_split", kSplits, blend_.settings.validation_split.value())) {}

  [[nodiscard]] const BlendModel& blend() const { return blend_; }

  [[nodiscard]] const ScorerKind& kind() const override { return kAutoRecommenderKind; }
  [[nodiscard]] std::any settings() const override { return blend_.settings; }
  [[nodiscard]] EventUse event_use() const override { return EventUse::kOptional; }
  [[nodiscard]] FactorViews factors() const override { return blend_.factors->factors(); }

  void select(const RecommenderState& model, const ListRequest& request, Run& run) const override;
  void score(const RecommenderState& model, const PairRequest& request, Span<double> scores, Run& run) const override;
  [[nodiscard]] double lowest_score(const RecommenderState& model, Run& run) const override;
  [[nodiscard]] bool is_cold(const RecommenderState& model, const UserQuery& query) const override;

  // In similar_items.cpp, explain.cpp, with_items.cpp, update.cpp and codec.cpp.
  void select_similar(const RecommenderState& model, const SimilarRequest& request, Run& run) const override;
  void explain(const RecommenderState& model, const PairRequest& request, Span<Explanation> explanations,
               Run& run) const override;
  [[nodiscard]] std::shared_ptr<const RecommenderState> with_items(const RecommenderState& model,
                                                                   const CatalogItems& items, Run& run) const override;
  [[nodiscard]] RecommenderState update(const Update& update, Run& run) const override;
  void write(const RecommenderState& model, ContainerWriter& file, const WriteOptions& options) const override;
  static std::shared_ptr<Scorer> read(const ContainerReader& file, const std::string& prefix,
                                      const RecommenderState& model);

 private:
  [[nodiscard]] const SignalIndex& index(const RecommenderState& model, Run& run) const;
  /// Null if there are none.
  [[nodiscard]] const NewItems* new_items(const RecommenderState& model, Run& run) const;
  [[nodiscard]] BlendBatch batch_of(const QueryBatch& queries) const;

  BlendModel blend_;
  Split split_;
  Lazy<SignalIndex> index_;
  Lazy<NewItems> new_items_;
  Lazy<Csr> items_by_feature_;
};

/// Are these known users of a model that was saved without its events? A batch is all known users, or all histories.
inline bool lacks_histories(const RecommenderState& model, const QueryBatch& queries) {
  return !model.events && queries.size > 0 && queries.at(0).user != kUnknown;
}

/// What the blend reads of a query: its occurrences if the model knows about order, else its merged events.
History blend_history(const UserQuery& query, const TimeAxis& axis);

}  // namespace parlearn::detail
