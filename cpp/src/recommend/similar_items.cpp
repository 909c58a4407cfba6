#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "parlearn/recommender.hpp"
#include "recommend/argument_checks.hpp"
#include "recommend/descending_order.hpp"
#include "recommend/directions.hpp"
#include "recommend/select_best.hpp"

namespace parlearn {

Recommendations Recommender::similar_items(std::int32_t item, std::int64_t n, const RunContext& context) const {
  const detail::Matrix& factors = state_->items.factors;
  detail::Run run(context);
  detail::check_list_length(n, "n");
  if (item == kUnknown) throw std::invalid_argument("the item is unknown to the model, so none is similar to it");
  if (item < 0 || item >= factors.rows()) {
    throw std::invalid_argument("item is the index " + std::to_string(item) + ", outside 0 to " +
                                std::to_string(factors.rows() - 1));
  }
  const detail::Matrix& directions = state_->item_directions.get([&] { return detail::unit_rows(factors, run); });
  const detail::PackedCandidates& candidates = state_->packed_item_directions.get(
      [&] { return detail::PackedCandidates(directions.view(), {}, detail::all_ids(factors.rows()), 1.0, run); });

  Recommendations list;
  detail::Selection selection;
  selection.n_queries = 1;
  selection.n = n;
  selection.query = [&](std::int64_t /*index*/) { return detail::Query{directions.row(item), {&item, 1}, {}}; };
  selection.deliver = [&](std::int64_t /*index*/, Span<const std::int32_t> items, Span<const float> cosines) {
    list = {{0, items.size()}, {items.begin(), items.end()}, {cosines.begin(), cosines.end()}, {0}};
    for (double& cosine : list.scores) cosine = std::clamp(cosine, -1.0, 1.0);
  };
  detail::select_best(candidates, selection, run);
  return list;
}

}  // namespace parlearn
