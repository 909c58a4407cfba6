#pragma once
// EASE (Steck, 2019): B minimises |X - X B|^2 + regularization |B|^2 with a zero diagonal, for X of users by items.
// With P = (X'X + regularization I)^-1, B_ij = -P_ij / P_jj. A history x scores the items as x B.
// The bits do not depend on the threads. A regularization too small to solve with throws std::invalid_argument.
#include <cstdint>

#include "core/dense.hpp"
#include "core/run.hpp"
#include "events/csr.hpp"

namespace parlearn::detail {

/// The exact B, in 4 n^2 bytes and n^3 operations for n items, or fewer operations if users are far fewer.
Matrix dense_ease(const Csr& weights, double regularization, Run& run);

struct SparseEaseSettings {
  std::int64_t block_size = 384;           ///< Items that are solved together.
  std::int64_t guaranteed_neighbors = 16;  ///< How many of an item's nearest neighbours its block is sure to hold.
  std::int64_t keep = 200;                 ///< Entries in each column of B, the largest in magnitude.
};

/// Each column of B is regressed on a block of the item's neighbours alone (after Steck, 2019, "Markov random fields
/// for collaborative filtering"). Time and memory are linear in the items and in the events.
Csr sparse_ease(const Csr& weights, double regularization, const SparseEaseSettings& settings, Run& run);

}  // namespace parlearn::detail
