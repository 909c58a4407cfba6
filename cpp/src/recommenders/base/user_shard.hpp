#pragma once
// A model from a fit on several ranks has the events of only some users. What needs the others' is refused.
#include <cstdint>
#include <string_view>

#include "parlearn/id_map.hpp"
#include "parlearn/views.hpp"
#include "ranks/rank_ranges.hpp"

namespace parlearn::detail {

struct UserShard {
  /// The model's indices from first() up to end() are this rank's own users.
  [[nodiscard]] std::int32_t first() const { return gathered ? static_cast<std::int32_t>(owners.begin(rank)) : 0; }
  [[nodiscard]] std::int32_t end() const { return first() + own_ids.size(); }

  // Each of these throws std::invalid_argument, saying what to do instead.
  void require_factors(Span<const std::int32_t> users) const;
  void require_events(Span<const std::int32_t> users) const;
  [[noreturn]] void refuse(std::string_view call, std::string_view remedy) const;

  int rank = 0;
  RankRanges owners;  ///< Of all users, in sorted order of id.
  IdMap own_ids;
  bool gathered = false;  ///< If so, the model has a row for every user, and other ranks' rows of events are empty.
  std::uint32_t fit = 0;  ///< Identifies the fit, so that shards of different fits are not combined.
  double seconds_waiting = 0;
  std::int64_t bytes_sent = 0;
  double seconds_idle = 0;
};

}  // namespace parlearn::detail
