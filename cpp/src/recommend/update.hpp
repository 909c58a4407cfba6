#pragma once
#include <cstdint>
#include <functional>

#include "parlearn/partial_fit.hpp"
#include "recommend/merged_events.hpp"
#include "recommend/state.hpp"

namespace parlearn::detail {

/// What a scorer is told of a partial_fit. The earlier model's users and items keep their indices, and new ones follow.
class Update {
 public:
  /// The model must hold its events. Throws std::invalid_argument on bad `data`.
  Update(const Recommender& model, const Interactions& data, Duplicates duplicates, Run& run);

  [[nodiscard]] const Recommender& earlier() const { return earlier_; }
  /// The number of new events in each row, repeated pairs included. Rows with 0 have the events that they had.
  [[nodiscard]] Span<const std::int32_t> new_by_user() const { return merged_.new_by_user(); }
  [[nodiscard]] Span<const std::int32_t> new_by_item() const { return merged_.new_by_item(); }
  /// The new events over all events.
  [[nodiscard]] double new_share() const { return new_share_; }

  /// A ranking model of the old and new events, complete but for its scorer.
  [[nodiscard]] RecommenderState state(Run& run) const;
  /// The same events as training data, for a scorer that runs its fit again.
  [[nodiscard]] Interactions all() const { return merged_.view(); }

 private:
  const Recommender& earlier_;
  MergedEvents merged_;
  double new_share_;
};

/// Trains from the start, under options of its own.
using Refit = std::function<RecommenderState(const Interactions& all, Run& run)>;

/// partial_fit, by `afresh` if that is not empty. Passes that the run reports join the history as the stage "update".
Recommender update(const Recommender& model, const Interactions& data, const PartialFitOptions& options,
                   const Refit& afresh, const RunContext& context);

}  // namespace parlearn::detail
