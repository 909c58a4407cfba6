#include "recommenders/implicit_feedback/list_validation.hpp"

#include <cstdint>
#include <vector>

#include "events/csr.hpp"
#include "recommenders/base/select_best.hpp"
#include "recommenders/base/wide_dot.hpp"
#include "recommenders/factor_models/trained_rows.hpp"

namespace parlearn::detail {

std::vector<double> user_ndcgs(const Factors& factors, Span<const float> prior, const Csr& training,
                               const HeldOutLikes& held_out, Run& run) {
  // An item with no event may still hold its random start.
  const Buffer<std::int32_t> counts = total_column_sizes(training, run);
  const std::vector<std::int32_t> items = rows_with_events(counts);
  double typical_length = 0;
  for (const HeldOutUser& held : held_out.users) {
    typical_length +=
        wide_norm(factors.users.row(held.user), factors.users.cols()) / static_cast<double>(held_out.users.size());
  }
  if (prior.empty()) typical_length = 1;  // candidates are then ordered by their own length alone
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
    select_best(PackedCandidates(factors.items.view(), prior, items, static_cast<float>(typical_length), run),
                selection, run);
  };
  return held_out.user_ndcgs(make_lists);
}

}  // namespace parlearn::detail
