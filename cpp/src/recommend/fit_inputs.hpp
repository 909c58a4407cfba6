#pragma once
// What the fits of all recommenders do with their arguments.
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "core/event_checks.hpp"
#include "core/run.hpp"
#include "parlearn/fit_extras.hpp"
#include "recommend/state.hpp"

namespace parlearn::detail {

/// The caller's training data, checked and measured. Under several ranks it is a share: some of the users, numbered
/// from 0 on each rank, with all their events, and all the items. The summary is of all ranks' events.
struct TrainingData {
  TrainingData(const Interactions& data, Run& run);

  /// On this rank.
  [[nodiscard]] std::int64_t n_events() const { return source.events.users.size(); }
  /// Throws MemoryLimitError unless there are `bytes` to fit this data with.
  void require_room(double bytes, std::int64_t n_factors) const;
  /// Throws std::invalid_argument unless these are valid validation events for this data.
  void check_validation(const Events& validation, Run& run) const;
  /// Gives a model this data's ids, and the range of its values.
  void describe(RecommenderState& model) const;
  /// This rank's occurrences by user, if they have times or an order.
  [[nodiscard]] std::optional<Timeline> timeline(Run& run) const;

  const Interactions& source;
  EventSummary summary;
  std::int32_t n_users;
  std::int32_t n_items;
};

/// Throws std::invalid_argument unless a fit with these settings can start from `earlier`.
void check_warm_start(const Recommender& earlier, const Interactions& data, const ModelSettings& settings);

/// Calls take(index, the earlier index), from any thread, for each of `ids` that `earlier` was trained on.
void for_shared_rows(const ModelSide& earlier, const IdMap& ids, Run& run,
                     const std::function<void(std::int32_t, std::int32_t)>& take);

}  // namespace parlearn::detail
