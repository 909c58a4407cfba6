#pragma once
#include <atomic>
#include <cstdint>
#include <vector>

#include "parlearn/evaluate.hpp"
#include "parlearn/views.hpp"
#include "ranks/ranks.hpp"
#include "recommenders/base/user_means.hpp"

namespace parlearn::detail {

/// One user's relevant test items, in ascending order, and at least one. Those that the model lacks have indices
/// beyond its own.
using RelevantItems = Span<const std::int32_t>;

/// The metrics of one list.
struct ListMetrics {
  double precision = 0;
  double recall = 0;
  double ndcg = 0;
  double map = 0;
  double hit_rate = 0;
  double mrr = 0;
  bool is_cold = false;
};

/// Averages the metrics of one list a user. The result does not depend on the order in which they are added.
class RankingAccumulator {
 public:
  RankingAccumulator(std::int64_t n_users, std::int64_t n_items, std::int64_t k);

  /// Threads may add different users at once. The list may hold kUnknown, and indices from n_items up.
  void add(std::int64_t user, Span<const std::int32_t> list, RelevantItems relevant, bool is_cold = false);

  /// Collective: over the users of all ranks.
  [[nodiscard]] RankingMetrics means(Ranks& ranks, UserGroup group = UserGroup::kAll) const;
  /// Over this rank's.
  [[nodiscard]] RankingMetrics means() const {
    Ranks alone(nullptr);
    return means(alone);
  }

  [[nodiscard]] const std::vector<ListMetrics>& users() const { return users_; }

 private:
  [[nodiscard]] double coverage(Ranks& ranks, UserGroup group) const;

  std::int64_t k_;
  std::vector<ListMetrics> users_;
  std::vector<std::atomic<bool>> listed_for_known_;
  std::vector<std::atomic<bool>> listed_for_cold_;
};

}  // namespace parlearn::detail
