#include "recommend/ranking_metrics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "recommend/scoring.hpp"

namespace parlearn::detail {
namespace {

// Ranks count from 0.
double discount(std::int64_t rank) { return 1 / std::log2(static_cast<double>(rank + 2)); }

}  // namespace

RankingTally::RankingTally(std::int64_t n_users, std::int64_t n_items, std::int64_t k)
    : k_(k), users_(n_users), listed_(n_items) {}

void RankingTally::add(std::int64_t user, Span<const std::int32_t> list, const RelevantItems& relevant) {
  double hits = 0;
  double gain = 0;
  double precisions = 0;
  for (std::int64_t rank = 0; rank < list.size(); ++rank) {
    // Reading first keeps threads from fighting over the cache lines of popular items.
    std::atomic<bool>& listed = listed_[list[rank]];
    if (!listed.load(std::memory_order_relaxed)) listed.store(true, std::memory_order_relaxed);
    if (!contains(relevant.known, list[rank])) continue;
    hits += 1;
    gain += discount(rank);
    precisions += hits / static_cast<double>(rank + 1);
  }
  const std::int64_t most_hits = std::min(k_, relevant.count);
  double ideal_gain = 0;
  for (std::int64_t rank = 0; rank < most_hits; ++rank) ideal_gain += discount(rank);

  RankingMetrics& metrics = users_[user];
  metrics.precision = hits / static_cast<double>(k_);
  metrics.recall = hits / static_cast<double>(relevant.count);
  metrics.ndcg = gain / ideal_gain;
  metrics.map = precisions / static_cast<double>(most_hits);
}

RankingMetrics RankingTally::means(Ranks& ranks) const {
  constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
  const std::size_t n_users = ranks.sum(users_.size());
  if (n_users == 0) return {kNaN, kNaN, kNaN, kNaN, kNaN};
  const auto mean = [&](double RankingMetrics::* metric) {
    double total = 0;
    for (const RankingMetrics& user : users_) total += user.*metric;
    return ranks.sum(total) / static_cast<double>(n_users);
  };
  std::vector<std::int32_t> listers(listed_.begin(), listed_.end());
  ranks.sum(listers.data(), static_cast<std::int64_t>(listers.size()));
  const auto n_listed =
      static_cast<double>(std::count_if(listers.begin(), listers.end(), [](std::int32_t count) { return count > 0; }));
  return {mean(&RankingMetrics::precision), mean(&RankingMetrics::recall), mean(&RankingMetrics::ndcg),
          mean(&RankingMetrics::map), n_listed / static_cast<double>(listed_.size())};
}

}  // namespace parlearn::detail
