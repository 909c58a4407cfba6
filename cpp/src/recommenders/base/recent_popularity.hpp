#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "core/run.hpp"
#include "parlearn/evaluate.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {

/// The evaluation baseline that ranks items by their likes in a final window of the training period.
struct RecentPopularity {
  TimeWindow window;
  /// They order the items by their popularity within the window, and then by that of all time.
  std::vector<std::int32_t> scores;
};

/// Collective. Chooses the window by how well its lists predict the end of the training data from what came before.
/// Empty if the training data has no times.
std::optional<RecentPopularity> choose_recent_popularity(const RecommenderState& training,
                                                         const EvaluateOptions& options, Run& run);

}  // namespace parlearn::detail
