#pragma once
#include <cstdint>

#include "events/csr.hpp"
#include "ranks/ranks.hpp"
#include "schedule/block_layout.hpp"

namespace parlearn::detail {

/// Collective. This rank's bands of users, and the groups of items, which are as many on every rank.
/// Neither depends on the threads. `targets_per_user` and `n_items` are those of all the data.
GridShape choose_strata_shape(const Csr& targets, double targets_per_user, std::int64_t n_items, Ranks& ranks);

}  // namespace parlearn::detail
