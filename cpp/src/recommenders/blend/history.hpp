#pragma once
// The blend reads all data as a Timeline. One of kind kNone lists merged events, in no meaningful order.
#include <cstdint>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "parlearn/id_map.hpp"
#include "recommenders/base/timeline.hpp"
#include "recommenders/base/user_query.hpp"

namespace parlearn::detail {

/// The places from `begin` up to `end`.
inline History history_between(const Timeline& log, std::int64_t begin, std::int64_t end) {
  const auto part = [&](const auto& array) {
    return Span(array.empty() ? array.data() : array.data() + begin, array.empty() ? 0 : end - begin);
  };
  return {part(log.items), part(log.values), part(log.times)};
}

inline History history_in(const Timeline& log, std::int32_t user) {
  return history_between(log, log.offsets[user], log.offsets[user + 1]);
}

struct BlendQuery {
  History history;
  std::int32_t user = kUnknown;    ///< Set if the signals were fitted on this history.
  const float* factors = nullptr;  ///< The user's own. Null for a next-item query, whose factors are folded in.
  bool skips_neighbors = false;    ///< Leave out the user neighbours, which a model saved without its events lacks.
};

/// The events as a timeline of kind kNone, for data with neither times nor an order.
Timeline unordered_log(const Csr& events);

/// The occurrences that are not marked.
Timeline without_marked_occurrences(const Timeline& log, Span<const std::uint8_t> marks, Run& run);

/// One event for each pair: the sum of its values if they are counts, else its latest value.
Csr merged_pairs_of(const Timeline& log, std::int32_t n_items, bool are_counts, Run& run);

/// Ranges of users with about `grain` occurrences each, as balanced_row_cuts gives them.
std::vector<std::int32_t> balanced_user_cuts(const Timeline& log, std::int64_t grain);

}  // namespace parlearn::detail
