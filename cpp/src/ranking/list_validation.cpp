#include "ranking/list_validation.hpp"

#include <cstdint>
#include <vector>

#include "core/sparse.hpp"
#include "recommend/select_best.hpp"

namespace parlearn::detail {

double ndcg_of(const Factors& factors, const Csr& training, const HeldOutLikes& held_out, Run& run) {
  // An item with no event may still hold its random start.
  const Buffer<std::int32_t> counts = total_column_sizes(training, run);
  std::vector<std::int32_t> items;
  for (std::int32_t item = 0; item < training.cols; ++item) {
    if (counts[item] > 0) items.push_back(item);
  }
  const auto make_lists = [&](const HeldOutLikes::Deliver& deliver) {
    Selection selection;
    selection.n_queries = static_cast<std::int64_t>(held_out.users.size());
    selection.n = kValidationLength;
    selection.query = [&](std::int64_t query) {
      const HeldOutUser& held = held_out.users[query];
      return Query{factors.users.row(held.user), row_indices(training, held.user), held.likes};
    };
    selection.deliver = [&](std::int64_t query, Span<const std::int32_t> list, Span<const float> /*scores*/) {
      deliver(query, list);
    };
    // With no biases, candidates are ordered by their length alone, whatever the queries' length.
    select_best(PackedCandidates(factors.items.view(), {}, items, 1, run), selection, run);
  };
  return held_out.ndcg(make_lists, run);
}

}  // namespace parlearn::detail
