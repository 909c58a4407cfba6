#pragma once
// What the fits of all recommenders do with their arguments.
#include <cstdint>
#include <optional>
#include <string>

#include "core/run.hpp"
#include "events/event_checks.hpp"
#include "parlearn/fit_extras.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// The caller's training data, checked and summarised. Under several ranks it is a shard: some of the users, numbered
/// from 0 on each rank, with all their events, and all the items. The summary covers all ranks' events.
struct TrainingData {
  TrainingData(const Interactions& data, Run& run);

  /// On this rank.
  [[nodiscard]] std::int64_t n_events() const { return source.events.users.size(); }
  /// Throws MemoryLimitError unless there are `bytes` to fit this data with.
  void require_fit_memory(double bytes, std::int64_t n_factors) const;
  /// Throws std::invalid_argument unless these are valid validation events for this data.
  void check_validation(const Events& validation, Run& run) const;
  /// Gives a model this data's ids, and the range of its values.
  void describe(RecommenderState& model) const;
  /// Collective. Gives a described model the data's sorted events, and what follows from them: counts and likes.
  static void set_events(RecommenderState& model, Csr&& events, Run& run);
  /// Collective. A ranking model's state without its scorer: the ids, sorted events, counts and timeline.
  [[nodiscard]] RecommenderState ranking_state(Run& run) const;
  /// Throws std::invalid_argument unless a ranking model can learn from the values.
  void check_likes() const;
  /// This rank's occurrences by user, if they have times or an order.
  [[nodiscard]] std::optional<Timeline> timeline(Run& run) const;

  const Interactions& source;
  EventSummary summary;
  std::int32_t n_users;
  std::int32_t n_items;
};

/// The start of a ranking model's fit: TrainingData::ranking_state, once the data is checked to hold likes.
RecommenderState checked_ranking_state(const Interactions& data, Run& run);

/// The end of every fit, for a state that has its scorer. It chooses a trend, unless the fit has.
Recommender finish_fit(RecommenderState&& model, Run& run);

}  // namespace parlearn::detail
