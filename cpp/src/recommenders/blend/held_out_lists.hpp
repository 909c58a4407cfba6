#pragma once
// From held-out queries to the ranker's training lists, and to each signal's score on them.
#include <array>
#include <cstdint>
#include <vector>

#include "recommenders/blend/inner_future.hpp"
#include "recommenders/blend/list_ranker.hpp"
#include "recommenders/blend/query_signals.hpp"

namespace parlearn::detail {

/// An inner future, with the signals that were fitted on its past.
struct HeldOutTask {
  /// Is it asked "what next", and not "what in the coming weeks"?
  [[nodiscard]] bool asks_next(const HeldOutQuery& query) const { return !query.is_known || split == Split::kLast; }
  /// Does it stand for the questions that the split is about?
  [[nodiscard]] bool is_primary(const HeldOutQuery& query) const { return query.is_known || split == Split::kLast; }

  const Timeline& log;
  const InnerFuture& future;
  Split split;
  const SignalIndex& index;
  const Matrix& user_factors;
  std::uint64_t seed;
};

/// Adds the lists of all the task's queries, in their order.
void add_ranked_lists(const HeldOutTask& task, std::vector<RankedList>& lists, Run& run);

/// NDCG@10 among a query's candidates, averaged over the queries that have a target.
struct ListScore {
  double new_items = 0;  ///< With seen items neither listed nor relevant.
  double with_repeats = 0;
  double standard_error = 0;  ///< Of new_items.
};

struct SignalScores {
  std::array<ListScore, kSignals> alone{};  ///< By the best of the signal's standalone features.
  ListScore blend;
  /// How much the scores of a query's candidates vary with the signal's features. These add up to 1.
  std::array<double, kSignals> parts{};
};

/// On up to `most` primary queries, or others. A query is scored by the one of `members` that never trained on its
/// user; with no members, only `alone` is set.
SignalScores score_signals(const HeldOutTask& task, bool primary, std::int64_t most,
                           const std::vector<RankerNetwork>& members, Run& run);

}  // namespace parlearn::detail
