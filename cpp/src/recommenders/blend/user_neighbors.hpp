#pragma once
// The users most like a history, in bounded time: s = x D_i^-0.5 X' D_u^-0.5, on capped rows and columns of X.
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "recommenders/item_tables/top_k.hpp"

namespace parlearn::detail {

struct UserNeighborIndex {
  /// `likes` is users by items, with weights above 0.
  UserNeighborIndex(const Csr& likes, Run& run);

  Csr items_of;  ///< X D_i^-0.15, with the weights in X cubed.
  Csr users_of;  ///< D_i^-0.5 X' D_u^-0.5.
};

/// One thread's search.
class UserNeighborSearch {
 public:
  /// `profile` lists items with their weights, the most informative first. The result lasts until the next search.
  const std::vector<ScoredId>& nearest(const UserNeighborIndex& index, Span<const ScoredId> profile,
                                       std::int32_t except);

 private:
  struct Slot {
    std::int32_t user_plus_one = 0;
    float similarity = 0;
  };

  std::vector<Slot> slots_;  // a hash table with linear probing: an array over all users would cost too much
  std::vector<std::uint32_t> filled_;
  TopK best_;
};

}  // namespace parlearn::detail
