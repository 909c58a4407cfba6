#include "recommenders/base/baseline_lists.hpp"

#include "recommenders/base/descending_order.hpp"
#include "recommenders/base/popularity.hpp"

namespace parlearn::detail {

RankingAccumulator evaluate_popular_lists(Span<const std::int32_t> scores, const std::vector<EvaluationUser>& users,
                                          std::int64_t k, Run& run) {
  const std::vector<std::uint32_t> keys(scores.begin(), scores.end());
  const std::vector<std::int32_t> order = descending_order(all_ids(scores.size()), keys, run);
  const auto n_users = static_cast<std::int64_t>(users.size());
  RankingAccumulator accumulator(n_users, scores.size(), k);
  run.for_ranges(n_users, 1 + (1024 / k), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t index = begin; index < end; ++index) {
      const EvaluationUser& user = users[index];
      accumulator.add(index, most_popular(scores, order, k, user.masked, user.relevant), user.relevant, user.is_cold);
    }
  });
  return accumulator;
}

}  // namespace parlearn::detail
