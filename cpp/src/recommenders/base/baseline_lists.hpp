#pragma once
// Lists that order the items alike for every user.
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "recommenders/base/test_data.hpp"

namespace parlearn::detail {

/// The lists of all users. Each item has a score of at least 0.
RankingAccumulator evaluate_popular_lists(Span<const std::int32_t> scores, const std::vector<EvaluationUser>& users,
                                          std::int64_t k, Run& run);

}  // namespace parlearn::detail
