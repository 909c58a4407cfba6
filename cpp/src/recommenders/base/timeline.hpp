#pragma once
#include <cstdint>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/interactions.hpp"

namespace parlearn::detail {

/// The raw log that a model was trained on, in rows by user. An "occurrence" is one row of the log, whereas an "event"
/// is the merged value of a user-item pair. A row is oldest first, and equal times keep the order in which they were
/// given. After a fit on several ranks, it has the same rows as the model's events.
struct Timeline {
  static constexpr double kBytesEach = 18;  ///< The most for an occurrence, while it is being sorted.

  [[nodiscard]] std::int64_t size() const { return items.size(); }
  [[nodiscard]] std::int32_t rows() const { return static_cast<std::int32_t>(offsets.size() - 1); }
  [[nodiscard]] float value(std::int64_t place) const { return values.empty() ? 1 : values[place]; }

  TimeKind kind = TimeKind::kOrder;  ///< Never kNone.
  Buffer<std::int64_t> offsets;      ///< User u has the places from offsets[u] up to offsets[u + 1].
  Buffer<std::int32_t> items;
  Buffer<double> times;  ///< Dates are seconds since 1970. Empty for kOrder.
  Buffer<float> values;  ///< As they were given, so a returned purchase is below 0. Empty if all are 1.
};

/// Sorts checked rows, which have times or an order. Collective only in that all ranks keep values if one does.
Timeline make_timeline(const Occurrences& rows, std::int32_t n_users, Run& run);

}  // namespace parlearn::detail
