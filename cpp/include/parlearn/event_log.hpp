#pragma once
#include <cstdint>
#include <memory>
#include <utility>

#include "parlearn/interactions.hpp"
#include "parlearn/run_context.hpp"

namespace parlearn {

struct EventLogOptions {
  IdMap user_ids{};  ///< As in Interactions.
  IdMap item_ids{};
  /// The values are quantities, with returns below 0. Then they add up, and a pair's total is never below 0.
  /// Events without values are counts anyway. Duplicates::kLast and kMean override both.
  bool are_counts = false;
};

/// A raw log, merged into training data. Immutable and cheap to copy.
class EventLog {
 public:
  /// Views `rows`, which must outlive it. Throws std::invalid_argument on no rows, on a bad index, value or time, and
  /// under Duplicates::kError on a repeated pair.
  explicit EventLog(const Occurrences& rows, const EventLogOptions& options = {}, const RunContext& context = {});

  /// One event for each pair, where its last row stood, with the rows as occurrences. Valid as long as any copy is.
  [[nodiscard]] const Interactions& interactions() const;

  // A split cuts the rows into training and test ones, and then merges each side, so a pair may be on both. Each side
  // owns its rows, and only the ids that it uses; without ids, indices stay as they are. A side left empty throws
  // std::invalid_argument.

  /// The test rows are those at `time` or later. Dates are given in seconds.
  [[nodiscard]] std::pair<EventLog, EventLog> split_at(double time, const RunContext& context = {}) const;
  /// The test rows are the latest, as near to this share as a cut between two different times allows.
  [[nodiscard]] std::pair<EventLog, EventLog> split_by_time(double test_size, const RunContext& context = {}) const;
  /// The test rows are each user's last, and any at the same time, unless that leaves the user no other.
  /// An order is enough for this split.
  [[nodiscard]] std::pair<EventLog, EventLog> split_by_last(const RunContext& context = {}) const;

 private:
  struct State;
  explicit EventLog(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  [[nodiscard]] std::pair<EventLog, EventLog> split(Span<const std::uint8_t> in_test, const RunContext& context) const;
  std::shared_ptr<const State> state_;
};

}  // namespace parlearn
