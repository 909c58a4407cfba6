#pragma once
#include <cstdint>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "recommenders/base/timeline.hpp"

namespace parlearn::detail {

/// F_ab adds 1/d for each like of b that comes d <= 8 steps after a like of another item a. Each table is
/// D^-0.7 F D^-0.5, pruned in each row, where D holds the items' likes.
struct Transitions {
  Csr next;
  Csr previous;  ///< From the transpose of F.
};

/// `weights` has one for each occurrence, or is empty for ones.
Transitions count_transitions(const Timeline& log, std::int32_t n_items, Span<const float> weights, Run& run);

}  // namespace parlearn::detail
