#pragma once
// All that differs between ItemKNN and EASE, as overloads on their options.
#include <optional>
#include <vector>

#include "core/run.hpp"
#include "events/csr.hpp"
#include "recommenders/base/state.hpp"
#include "recommenders/item_models/fields.hpp"
#include "recommenders/item_models/item_table.hpp"

namespace parlearn::detail {

/// A number among the options, and how to search for it.
template <class Options>
struct SearchRange {
  std::optional<double> Options::* member;
  double first;  ///< The starting value.
  double step;   ///< Added, or on a logarithmic scale multiplied.
  double lowest;
  double highest;
  bool is_logarithmic;
};

/// In the order in which they are searched.
std::vector<SearchRange<ItemKnnOptions>> search_ranges(const ItemKnnOptions& options, const RecommenderState& model);
std::vector<SearchRange<EaseOptions>> search_ranges(const EaseOptions& options, const RecommenderState& model);

/// Resolves solver="auto" from the size of the data. ItemKNN has only one solver.
inline void choose_solver(ItemKnnOptions& /*options*/, const RecommenderState& /*model*/) {}
void choose_solver(EaseOptions& options, const RecommenderState& model);

/// Every option must be set.
ItemTable learn_table(const Csr& weights, const ItemKnnOptions& options, Run& run);
ItemTable learn_table(const Csr& weights, const EaseOptions& options, Run& run);

}  // namespace parlearn::detail
