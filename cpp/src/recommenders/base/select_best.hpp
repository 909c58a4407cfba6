#pragma once
// Exact top-n maximum inner product search, pruned by the upper bounds of sketch.hpp.
#include <cstdint>
#include <functional>

#include "core/run.hpp"
#include "kernels/dispatch.hpp"
#include "parlearn/views.hpp"
#include "recommenders/base/packed_candidates.hpp"

namespace parlearn::detail {

struct Query {
  const float* vector = nullptr;            ///< Finite.
  Span<const std::int32_t> masked;          ///< Ids to leave out.
  Span<const std::int32_t> tie_losers;      ///< Ids that lose ties to all others, ascending. Else the lower id wins.
  float floor = kernels::kEmptySlot.score;  ///< Candidates that score less are left out.
};

/// A batch of queries. Both functions are called once for each, from any thread.
struct Selection {
  std::int64_t n_queries = 0;
  std::int64_t n = 0;                 ///< The longest list.
  Span<const std::int32_t> excluded;  ///< Ids to leave out of every list.
  std::function<Query(std::int64_t index)> query;
  /// Takes a query's list, best first. The views last until it returns.
  std::function<void(std::int64_t index, Span<const std::int32_t> ids, Span<const float> scores)> deliver;
};

/// Finds each query's n candidates with the highest offset + query.candidate. A list and its scores are those of a
/// plain scan, whatever the other queries, the other candidates' order and the number of threads.
void select_best(const PackedCandidates& candidates, const Selection& selection, Run& run,
                 const kernels::Table& table = kernels::active());

}  // namespace parlearn::detail
