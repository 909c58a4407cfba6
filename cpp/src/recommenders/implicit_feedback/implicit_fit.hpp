#pragma once
// The steps that ImplicitALS and RoBiRank share: check and sort the events, choose the unset settings, train on all the
// data, and build the model.
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "parlearn/fit_extras.hpp"
#include "parlearn/half_life.hpp"
#include "recommenders/factor_models/checkpoints.hpp"
#include "recommenders/factor_models/factor_scorer.hpp"
#include "recommenders/implicit_feedback/factors.hpp"
#include "recommenders/implicit_feedback/list_validation.hpp"

namespace parlearn::detail {

/// What a stage of a fit trains on, and where it records its passes.
struct ImplicitTask {
  const Csr& events;               ///< By user, with the caller's values. Rows and columns may be empty.
  Span<const float> recency;       ///< Each event's weight under the half-life. Empty if there is none.
  const HeldOutLikes* validation;  ///< Null if there is none.
  std::vector<Progress>& history;
  Run& run;
  Checkpoints& checkpoints;
  bool values_are_amounts = false;  ///< They are amounts and not ratings, so that a search may try to do without them.

  [[nodiscard]] double ndcg(const Factors& factors) const {
    return mean_of_users(user_ndcgs(factors, {}, events, *validation, run), run);
  }

  /// Checkpoints::begin_run for a run that trains `factors`.
  [[nodiscard]] RunProgress& begin_run(const ModelSettings& resolved, Factors& factors, StateTables tables = {}) const {
    return checkpoints.begin_run({resolved, {all_rows(factors.users)}, {all_rows(factors.items)}, std::move(tables)});
  }
};

/// A model's own part in a fit. It holds checked options, and fills in the unset ones.
class ImplicitMethod {
 public:
  virtual ~ImplicitMethod() = default;

  [[nodiscard]] virtual ModelSettings settings() const = 0;
  [[nodiscard]] virtual std::shared_ptr<Scorer> scorer(FactorModel&& learned) const = 0;
  /// Takes other settings of its kind, for the same solver.
  virtual void adopt(const ModelSettings& settings) = 0;
  [[nodiscard]] virtual const HalfLife& half_life() const = 0;
  [[nodiscard]] virtual std::optional<double>& popularity_weight() = 0;
  /// Is the regularization unset?
  [[nodiscard]] virtual bool searches() const = 0;
  /// Is there anything to choose on validation data?
  [[nodiscard]] virtual bool needs_validation() const = 0;
  /// The most memory that resolve_settings and train use, with their factors and without the sorted events.
  [[nodiscard]] virtual double bytes(double n_users, double n_items, double n_events) const = 0;
  /// Leaves only popularity_weight unset. The task has validation data only if needs_validation(), and not always then.
  /// Returns the factors of a trial at or near the settings that it chose, if it made any.
  virtual Factors resolve_settings(const ImplicitTask& task) = 0;
  [[nodiscard]] virtual Factors cold_start(const ImplicitTask& task) const = 0;
  /// Runs the resolved number of passes, and throws DivergenceError on a loss that is not finite.
  virtual void train(const ImplicitTask& task, const WarmRows& warm, Factors& factors) const = 0;
};

RecommenderState fit_implicit(const Interactions& data, ImplicitMethod& method, const FitExtras& extras,
                              OpenCheckpoints open_checkpoints, Run& run);

}  // namespace parlearn::detail
