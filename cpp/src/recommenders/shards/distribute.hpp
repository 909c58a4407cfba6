#pragma once
#include <cstdint>
#include <optional>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/interactions.hpp"
#include "ranks/rank_ranges.hpp"

namespace parlearn::detail {

/// Rows that have reached their users' owner, in the order of the ranks that gave them.
struct ReceivedRows {
  [[nodiscard]] Events events() const;

  std::int64_t size = 0;
  Buffer<std::int32_t> users;
  Buffer<std::int32_t> items;
  /// The values are here if that loses nothing, else in `doubles`, or nowhere if none was given.
  Buffer<float> floats;
  Buffer<double> doubles;
};

/// A rank's own users, with all their events, and all the items.
struct LocalEvents : ReceivedRows {
  [[nodiscard]] Interactions view() const;

  IdMap user_ids;
  IdMap item_ids;
  RankRanges owners;  ///< Of all the users.
  bool are_counts = false;

  std::optional<ReceivedRows> occurrences;  ///< Unless they are the events themselves.
  TimeKind time_kind = TimeKind::kNone;
  Buffer<double> times;                       ///< Of the occurrences. Dates are in seconds.
  Duplicates duplicates = Duplicates::kAuto;  ///< By which the parts merged their occurrences, if they say so.
};

/// Collective: checks this rank's part of the events, and sends each event to the rank that owns its user. If `owned`
/// gives this rank's users from an earlier call, they keep their owner.
LocalEvents distribute_events(const Interactions& part, const IdMap* owned, Run& run);

}  // namespace parlearn::detail
