#pragma once
#include <cstdint>

#include "core/memory.hpp"
#include "core/run.hpp"
#include "core/shares.hpp"
#include "parlearn/interactions.hpp"

namespace parlearn::detail {

/// A rank's own users, with all their events, and all the items. Events are in the order of the ranks that gave them.
struct Dealt {
  [[nodiscard]] Interactions view() const;

  std::int64_t size = 0;  ///< The arrays may be longer.
  Buffer<std::int32_t> users;
  Buffer<std::int32_t> items;
  Buffer<float>
      floats;  ///< The values are here if that loses nothing, else in `doubles`, or nowhere if none was given.
  Buffer<double> doubles;
  IdMap user_ids;
  IdMap item_ids;
  Shares owners;  ///< Of all the users.
};

/// Collective: checks any part of the events, and sends each to its user's owner. Given the users that this rank
/// `owned` in an earlier deal, they stay with it.
Dealt deal(const Interactions& part, const IdMap* owned, Run& run);

}  // namespace parlearn::detail
