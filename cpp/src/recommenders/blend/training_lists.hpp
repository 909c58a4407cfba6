#pragma once
// From held-out queries to the ranker's training lists, and to each signal's score on them.
#include <array>
#include <cstdint>
#include <vector>

#include "recommenders/blend/list_ranker.hpp"
#include "recommenders/blend/query_signals.hpp"
#include "recommenders/blend/validation_split.hpp"

namespace parlearn::detail {

/// A validation set, with the signals that were fitted on its past.
struct ValidationTask {
  /// Whether the query asks for the next item, and not for the likes of a whole later period.
  [[nodiscard]] bool is_next_item_query(const HeldOutQuery& query) const {
    return !query.is_known || split == Split::kLast;
  }
  /// Whether the query is of the kind that the split is meant to measure: any under kLast, and else a known user's.
  [[nodiscard]] bool is_primary(const HeldOutQuery& query) const { return query.is_known || split == Split::kLast; }

  const Timeline& log;
  const ValidationSplit& future;
  Split split;
  const SignalIndex& index;
  const Matrix& user_factors;
  std::uint64_t seed;
};

/// Adds the lists of all the task's queries, in their order.
void add_ranked_lists(const ValidationTask& task, std::vector<RankedList>& lists, Run& run);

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
  std::array<double, kSignals> importances{};
};

/// On up to `most` primary queries, or others. A query is scored by the one of `members` that never trained on its
/// user; with no members, only `alone` is set.
SignalScores score_signals(const ValidationTask& task, bool primary, std::int64_t most,
                           const std::vector<RankerNetwork>& members, Run& run);

}  // namespace parlearn::detail
