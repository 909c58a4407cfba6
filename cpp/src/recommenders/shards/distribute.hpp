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
  /// At most one of these holds the values: `floats` if float32 represents them all exactly, otherwise `doubles`. Both
  /// are empty if the events have no values.
  Buffer<float> floats;
  Buffer<double> doubles;
};

/// A rank's own users, with all their events, and all the items.
struct LocalEvents : ReceivedRows {
  [[nodiscard]] Interactions view() const;

  IdMap user_ids;
  IdMap item_ids;
  RankRanges owners;  ///< Each rank's range of global user indices.
  bool are_counts = false;

  std::optional<ReceivedRows> occurrences;  ///< The unmerged log. Empty if it is identical to the events.
  TimeKind time_kind = TimeKind::kNone;
  Buffer<double> times;                       ///< Of the occurrences. Dates are in seconds.
  Duplicates duplicates = Duplicates::kAuto;  ///< The rule that merged occurrences into events; kAuto if unknown.
};

/// Collective: checks this rank's part of the events, and sends each event to the rank that owns its user. If `owned`
/// gives this rank's users from an earlier call, they keep their owner.
LocalEvents distribute_events(const Interactions& part, const IdMap* owned, Run& run);

}  // namespace parlearn::detail
