#pragma once
// Non-personalised baselines, which rank the items in the same order for every user.
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "recommenders/base/test_data.hpp"

namespace parlearn::detail {

/// The metrics of every user's top k by `scores`, which has a value of at least 0 for each item.
RankingAccumulator evaluate_popular_lists(Span<const std::int32_t> scores, const std::vector<EvaluationUser>& users,
                                          std::int64_t k, Run& run);

}  // namespace parlearn::detail
