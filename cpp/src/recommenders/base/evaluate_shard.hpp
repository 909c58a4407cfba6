#pragma once
// Evaluation within a caller's Run. Under several ranks it is collective, and the items have one numbering. All of a
// user's test events must be on one rank, which has that user's training events and list.
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/run.hpp"
#include "parlearn/evaluate.hpp"
#include "recommenders/base/rating_errors.hpp"
#include "recommenders/base/state.hpp"
#include "recommenders/base/test_data.hpp"

namespace parlearn::detail {

/// Per-user results, for pooling several evaluations. The keys are "model" and the baselines' names.
struct PerUserMetrics {
  std::vector<std::int32_t> ranked_rows;                  ///< The test data's index of each ranked user.
  std::map<std::string, std::vector<ListMetrics>> lists;  ///< For each ranked user.
  std::map<std::string, std::vector<ErrorSums>> errors;   ///< For each of the test data's users.
};

Evaluation evaluate_shard(const RecommenderState& model, const Interactions& test, const EvaluateOptions& options,
                          Run& run, PerUserMetrics* by_user = nullptr);

Evaluation evaluate_lists_shard(const Interactions& lists, const Interactions& train, const Interactions& test,
                                const EvaluateOptions& options, Run& run);

/// What the two have in common: the counts, and the ranking figures of `lists`, which has a list for each ranked user,
/// beside the baselines'. It needs no factors. `is_shard` says that other ranks have the rest of the training events.
Evaluation evaluate_rankings(const RecommenderState& training, bool is_shard, const TestData& data,
                             const RankingAccumulator& lists, const EvaluateOptions& options, Run& run,
                             PerUserMetrics* by_user = nullptr);

}  // namespace parlearn::detail
