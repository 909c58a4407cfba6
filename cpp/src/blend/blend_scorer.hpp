#pragma once
#include <memory>
#include <string>
#include <utility>

#include "blend/blend_training.hpp"
#include "blend/fit.hpp"
#include "core/lazy.hpp"
#include "factor_models/factor_scorer.hpp"

namespace parlearn::detail {

/// All that the file of an AutoRecommender holds, beside what every recommender's does.
struct BlendModel {
  AutoRecommenderOptions settings;
  Signals signals;
  std::shared_ptr<Scorer> factors;  ///< RoBiRank's.
  std::shared_ptr<const RankerNetwork> ranker;
  SignalSet measured;
  SignalScores scores;
  std::int64_t n_fitted = 0;  ///< The occurrences that the tables were last fitted on.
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
  void select_similar(const RecommenderState& model, const SimilarRequest& request, Run& run) const override {
    blend_.factors->select_similar(model, request, run);
  }

  // In update.cpp and codec.cpp.
  [[nodiscard]] RecommenderState update(const Update& update, Run& run) const override;
  void write(const RecommenderState& model, ContainerWriter& file, const WriteOptions& options) const override;
  static std::shared_ptr<Scorer> read(const ContainerReader& file, const std::string& prefix,
                                      const RecommenderState& model);

 private:
  [[nodiscard]] const SignalIndex& index(const RecommenderState& model, Run& run) const;
  [[nodiscard]] BlendBatch batch_of(const QueryBatch& queries) const;

  BlendModel blend_;
  Split split_;
  Lazy<SignalIndex> index_;
};

/// What the blend reads of a query: its occurrences if the model knows about order, else its merged events.
BlendHistory blend_history(const UserQuery& query, const TimeAxis& axis);

}  // namespace parlearn::detail
