#pragma once
#include <cstdint>
#include <functional>
#include <optional>

#include "parlearn/partial_fit.hpp"
#include "recommenders/base/merged_events.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// What a scorer is told of a partial_fit. The earlier model's users and items keep their indices, and new ones follow.
class Update {
 public:
  /// The model must hold its events. Throws std::invalid_argument on bad `data`.
  Update(const Recommender& model, const Interactions& data, Duplicates duplicates, bool is_small, Run& run);

  [[nodiscard]] const Recommender& earlier() const { return earlier_; }
  /// Whether the new events, with those of the small updates just before, are too few to be worth a pass over all
  /// events. A scorer then changes only the rows concerned.
  [[nodiscard]] bool is_small() const { return affected_.has_value(); }
  /// The number of new events in each row, repeated pairs included. Rows with 0 have the events that they had.
  [[nodiscard]] Span<const std::int32_t> new_by_user() const { return merged_.new_by_user(); }
  [[nodiscard]] Span<const std::int32_t> new_by_item() const { return merged_.new_by_item(); }
  /// The new events over all events.
  [[nodiscard]] double new_share() const { return new_share_; }

  /// A model of the old and new events, complete but for its scorer. Only a small update gives one of ratings.
  [[nodiscard]] RecommenderState state(Run& run) const;
  /// The same events as training data, for a scorer that runs its fit again. Not for a small update.
  [[nodiscard]] Interactions all() const { return merged_.view(); }

 private:
  const Recommender& earlier_;
  std::optional<RecommenderState> affected_;  // of a small update: the rows of its users, which alone are merged
  MergedEvents merged_;
  double new_share_;
};

/// Trains from the start, under options of its own.
using Refit = std::function<RecommenderState(const Interactions& all, Run& run)>;

/// partial_fit, by `refit` if that is not empty. Passes that the run reports join the history as the stage "update".
Recommender update(const Recommender& model, const Interactions& data, const PartialFitOptions& options,
                   const Refit& refit, const RunContext& context);

}  // namespace parlearn::detail
