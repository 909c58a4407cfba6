#pragma once
// The models whose factors a solver fits to the events: those of ModelSettings.
#include <memory>
#include <string>
#include <utility>
#include <variant>

#include "container/settings_codec.hpp"
#include "parlearn/fit_extras.hpp"
#include "recommenders/factor_models/checkpoints.hpp"
#include "recommenders/factor_models/factor_codec.hpp"
#include "recommenders/factor_models/factor_scorer.hpp"
#include "recommenders/factor_models/model_settings.hpp"

namespace parlearn::detail {

class LatentFactorScorer : public FactorScorer, public std::enable_shared_from_this<LatentFactorScorer> {
 public:
  LatentFactorScorer(ModelSettings settings, FactorModel&& learned)
      : FactorScorer(std::move(learned)), settings_(std::move(settings)) {}

  [[nodiscard]] const ModelSettings& model_settings() const { return settings_; }

  /// The user factors that minimise the model's own objective. Items with no training event are passed over.
  [[nodiscard]] FoldedUser fold_in(const RecommenderState& model, const UserQuery& query, Run& run) const final;
  /// The model's own fit on all the events, started from these factors and cut short. A small update only
  /// folds its users in, and initialises new items.
  [[nodiscard]] RecommenderState update(const Update& update, Run& run) const final;

 private:
  /// The items are trained, and there is at least one. `recency` is empty, or has their weights under the half-life.
  [[nodiscard]] virtual FoldedUser solve_user(const RecommenderState& model, EventRow events, Span<const float> recency,
                                              Run& run) const = 0;
  [[nodiscard]] virtual RecommenderState refit(const Interactions& data, const ModelSettings& settings,
                                               const FitExtras& extras, Run& run) const = 0;
  [[nodiscard]] virtual std::shared_ptr<Scorer> with_factors(FactorModel&& learned) const = 0;

  [[nodiscard]] HalfLife half_life() const;

  ModelSettings settings_;
};

template <class Options>
Options read_factor_settings(const ContainerReader& file, const std::string& prefix) {
  return read_settled<Options>(file, prefix,
                               {{"half_life", HalfLife().text()}, {"popularity_weight", {}}});  // which version 1 lacks
}

/// What follows from the type of the options, given its OptionFields, fit_factor_model and make_scorer.
template <class Options>
class LatentFactorScorerOf : public LatentFactorScorer {
 public:
  LatentFactorScorerOf(const Options& options, FactorModel&& learned)
      : LatentFactorScorer(options, std::move(learned)) {}

  [[nodiscard]] std::any settings() const final { return options(); }
  void write(const RecommenderState& model, ContainerWriter& file, const WriteOptions& how) const final {
    add_options(file, how.prefix, options());
    add_factor_model(file, learned(), model.predicts_ratings, how);
  }

  static std::shared_ptr<Scorer> read(const ContainerReader& file, const std::string& prefix,
                                      const RecommenderState& model) {
    const auto saved = read_factor_settings<Options>(file, prefix);
    return make_scorer(saved, read_factor_model(file, prefix, model, saved.n_factors));
  }

 protected:
  [[nodiscard]] const Options& options() const { return std::get<Options>(model_settings()); }

 private:
  [[nodiscard]] RecommenderState refit(const Interactions& data, const ModelSettings& settings, const FitExtras& extras,
                                       Run& run) const final {
    return fit_factor_model(data, std::get<Options>(settings), extras, no_checkpoints, run);
  }
  [[nodiscard]] std::shared_ptr<Scorer> with_factors(FactorModel&& learned) const final {
    return make_scorer(options(), std::move(learned));
  }
};

}  // namespace parlearn::detail
