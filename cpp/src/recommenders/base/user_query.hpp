#pragma once
#include <cstdint>
#include <functional>
#include <optional>

#include "parlearn/id_map.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

struct Csr;
struct RecommenderState;
struct Timeline;

/// One event for each of a user's items, as in a row of the model's events.
struct EventRow {
  Span<const std::int32_t> items;  ///< Ascending, so distinct.
  Span<const float> values;        ///< Less the model's global bias.
};

/// A user's occurrences, oldest first, as in a row of the model's timeline.
struct History {
  [[nodiscard]] std::int64_t size() const { return items.size(); }
  [[nodiscard]] float value(std::int64_t place) const { return values.empty() ? 1 : values[place]; }
  [[nodiscard]] bool is_like(std::int64_t place) const { return value(place) > 0; }

  Span<const std::int32_t> items;  ///< They may repeat.
  Span<const float> values;        ///< Empty if all are 1.
  Span<const double> times;        ///< In the unit of the model's timeline, or empty.
};

/// A user or an anonymous history to score items for. No item in it is kUnknown, but one may have no training event.
struct UserQuery {
  std::int32_t user = kUnknown;  ///< kUnknown for a history that the caller gave.
  EventRow events{};             ///< Empty for a known user of a model that was saved without its events.
  History history{};             ///< Empty where the order is not known.
  // Both are in ascending order, and only concern lists. Evaluation passes the relevant items as `tie_losers`, so that
  // ties never flatter a model.
  Span<const std::int32_t> masked{};      ///< Items to leave out.
  Span<const std::int32_t> tie_losers{};  ///< Items that lose ties to all others. Otherwise the lower index wins.
};

/// `at` is cheap, and may be called any number of times from any thread. Its views last as long as the batch.
struct QueryBatch {
  std::int64_t size = 0;
  std::function<UserQuery(std::int64_t index)> at;
};

/// A user of the model, with the events and the history that it holds, and nothing masked. Empty for kUnknown.
UserQuery known_user(const RecommenderState& model, std::int32_t user);
/// The same from any events, such as the past of a hold-out.
UserQuery user_of(const Csr& events, const std::optional<Timeline>& occurrences, std::int32_t user);

}  // namespace parlearn::detail
