#pragma once
// Assigns global indices to ids, in sorted order, by a distributed sample sort. No rank has to hold all the ids.
#include <cstdint>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "parlearn/id_map.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail {

/// An id's owner, and its index among that rank's own ids.
struct IdLocation {
  std::int32_t rank;
  std::int32_t row;
};

struct Numbering {
  Buffer<IdLocation> locations;  ///< For each index of this rank's part that has an id or an event.
  RankRanges owners;             ///< Each rank's range of global indices.
  IdMap own;                     ///< The ids in this rank's range.
};

/// Collective. `ids` are a part's, and `counts` has the events of each. Where `ids` is empty, the indices are the ids,
/// and all below the size of `counts` exist. `side` is "user" or "item", for messages.
/// Ranges are balanced by events and ids. Given a rank's `owned` ids from an earlier numbering, they keep their owners.
Numbering number_ids(const IdMap& ids, Span<const std::int32_t> counts, const char* side, const IdMap* owned, Run& run);

/// Collective: every rank's own ids, in the order of the ranks.
IdMap gather_ids(const IdMap& own, Ranks& ranks);

}  // namespace parlearn::detail
