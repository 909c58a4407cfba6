#pragma once
#include <atomic>
#include <cstdint>
#include <vector>

#include "core/ranks.hpp"
#include "parlearn/evaluate.hpp"
#include "parlearn/views.hpp"

namespace parlearn::detail {

/// One user's relevant test items.
struct RelevantItems {
  Span<const std::int32_t> known;  ///< The model's indices, in ascending order.
  std::int64_t count = 0;          ///< With those that the model lacks; at least 1.
};

/// Averages the metrics of one list a user. The result does not depend on the order in which they are added.
class RankingTally {
 public:
  RankingTally(std::int64_t n_users, std::int64_t n_items, std::int64_t k);

  /// Threads may add different users at once.
  void add(std::int64_t user, Span<const std::int32_t> list, const RelevantItems& relevant);

  /// Collective: over the users of all ranks.
  [[nodiscard]] RankingMetrics means(Ranks& ranks) const;
  /// Over this rank's.
  [[nodiscard]] RankingMetrics means() const {
    Ranks alone(nullptr);
    return means(alone);
  }

 private:
  std::int64_t k_;
  std::vector<RankingMetrics> users_;
  std::vector<std::atomic<bool>> listed_;
};

}  // namespace parlearn::detail
