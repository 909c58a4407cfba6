#pragma once
#include <cstdint>

#include "core/dense.hpp"
#include "recommenders/base/decay.hpp"
#include "recommenders/base/packed_candidates.hpp"
#include "recommenders/base/state.hpp"
#include "support/lazy.hpp"

namespace parlearn::detail {

/// The users' half of a factor model, or the items'. A row with no events has zero factors and a zero bias.
struct FactorSide {
  Matrix factors;
  Buffer<float> biases{};           ///< Left empty, the scorer makes them all zero.
  Buffer<float> baseline_biases{};  ///< Only for ratings: of the model mean + user bias + item bias, fitted alone.
};

/// score(u, i) = the model's global bias + both biases + the product of the factors + item_prior[i].
struct FactorModel {
  FactorSide users;
  FactorSide items;
  /// A term for each item that is the same for every user, such as its popularity; empty for none. For a model of
  /// ratings it only orders the lists, and not those of a shortlist: a score is the rating without it.
  Buffer<float> item_prior{};
  TimeAxis time_axis{};  ///< Of the training data, if the model has a half-life.
};

struct FoldedUser {
  Matrix factors;  ///< One row.
  float bias = 0;
};

/// Serves any model of factors. A kind adds how it folds in a new user, its updates and its files.
class FactorScorer : public Scorer {
 public:
  explicit FactorScorer(FactorModel&& learned);

  [[nodiscard]] const FactorModel& learned() const { return learned_; }
  /// For the last steps of a fit, before the scorer has served anything.
  [[nodiscard]] FactorModel& mutable_learned() { return learned_; }

  /// The factors of the query's user, with the items frozen.
  [[nodiscard]] virtual FoldedUser fold_in(const RecommenderState& model, const UserQuery& query, Run& run) const = 0;

  [[nodiscard]] EventUse event_use() const override { return EventUse::kNone; }
  [[nodiscard]] FactorViews factors() const override;
  void select(const RecommenderState& model, const ListRequest& request, Run& run) const override;
  void score(const RecommenderState& model, const PairRequest& request, Span<double> scores, Run& run) const override;
  [[nodiscard]] double lowest_score(const RecommenderState& model, Run& run) const override;
  /// By the cosine of the factors. A zero vector's is 0.
  void select_similar(const RecommenderState& model, const SimilarRequest& request, Run& run) const override;

  /// The items of a filter, or all for null, ready for select_best. Their offsets are the biases, and the prior if
  /// asked.
  [[nodiscard]] const PackedCandidates& packed_items(const RecommenderState& model, const ItemFilter* among,
                                                     bool with_prior, Run& run) const;

 private:
  struct Directions {
    Lazy<Matrix> rows;
    Lazy<PackedCandidates> packed;
  };

  FactorModel learned_;
  Lazy<PackedCandidates> packed_items_;
  Lazy<PackedCandidates> packed_with_prior_;
  Lazy<Buffer<float>> offsets_with_prior_;
  Lazy<double> lowest_score_;
  Directions user_directions_;
  Directions item_directions_;
};

/// Throws std::bad_cast on a scorer of another kind.
inline FactorScorer& as_factors(Scorer& scorer) { return dynamic_cast<FactorScorer&>(scorer); }
inline const FactorScorer& as_factors(const Scorer& scorer) { return dynamic_cast<const FactorScorer&>(scorer); }
inline const FactorModel& factors_of(const RecommenderState& model) { return as_factors(*model.scorer).learned(); }

}  // namespace parlearn::detail
