#pragma once
// score(query, j) = popularity.values[j] + the sum over the query's items i of weight_i * table(i, j).
#include "core/run.hpp"
#include "recommenders/base/scorer.hpp"
#include "recommenders/item_models/item_table.hpp"
#include "recommenders/item_models/weighting.hpp"

namespace parlearn::detail {

/// A view of the three parts of a score.
struct TableScores {
  /// These keep the promises of Scorer's methods of the same names.
  void select(const ListRequest& request, Run& run) const;
  void score(const PairRequest& request, Span<double> scores, Run& run) const;
  void explain(const PairRequest& request, Span<Explanation> explanations, Run& run) const;

  const ItemTable& table;
  const EventWeighting& weighting;
  const PopularityTerm& popularity;
};

}  // namespace parlearn::detail
