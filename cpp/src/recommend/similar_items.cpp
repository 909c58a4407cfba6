#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

#include "parlearn/recommender.hpp"
#include "recommend/argument_checks.hpp"
#include "recommend/top_lists.hpp"

namespace parlearn {

Recommendations Recommender::similar_items(std::int32_t item, std::int64_t n, const RunContext& context) const {
  const std::int64_t n_items = state_->items.ids.size();
  detail::Run run(context);
  detail::check_list_length(n, "n");
  if (item == kUnknown) throw std::invalid_argument("the item is unknown to the model, so none is similar to it");
  if (item < 0 || item >= n_items) {
    throw std::invalid_argument("item is the index " + std::to_string(item) + ", outside 0 to " +
                                std::to_string(n_items - 1));
  }
  const std::int64_t width = std::min(n, n_items);
  const auto select = [&](const detail::DeliverList& deliver) {
    state_->scorer->select_similar(*state_, {detail::Axis::kItems, {&item, 1}, width, {}, deliver}, run);
  };
  return detail::collect_lists(1, width, select, run);
}

}  // namespace parlearn
