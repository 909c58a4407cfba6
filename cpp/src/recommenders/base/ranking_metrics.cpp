#include "recommenders/base/ranking_metrics.hpp"

#include <algorithm>
#include <cmath>

#include "events/csr.hpp"

namespace parlearn::detail {
namespace {

// Ranks count from 0.
double discount(std::int64_t rank) { return 1 / std::log2(static_cast<double>(rank + 2)); }

}  // namespace

RankingAccumulator::RankingAccumulator(std::int64_t n_users, std::int64_t n_items, std::int64_t k)
    : k_(k), users_(n_users), listed_for_known_(n_items), listed_for_cold_(n_items) {}

void RankingAccumulator::add(std::int64_t user, Span<const std::int32_t> list, RelevantItems relevant, bool is_cold) {
  std::vector<std::atomic<bool>>& listed = is_cold ? listed_for_cold_ : listed_for_known_;
  ListMetrics scores;
  double hits = 0;
  for (std::int64_t rank = 0; rank < list.size(); ++rank) {
    const std::int32_t item = list[rank];
    // Reading first keeps threads from fighting over the cache lines of popular items.
    if (static_cast<std::size_t>(item) < listed.size() && !listed[item].load(std::memory_order_relaxed)) {
      listed[item].store(true, std::memory_order_relaxed);
    }
    if (!contains(relevant, item)) continue;
    if (hits == 0) scores.mrr = 1 / static_cast<double>(rank + 1);
    hits += 1;
    scores.ndcg += discount(rank);
    scores.map += hits / static_cast<double>(rank + 1);
  }
  if (hits > 0) {
    const std::int64_t most_hits = std::min(k_, relevant.size());
    double ideal_gain = 0;
    for (std::int64_t rank = 0; rank < most_hits; ++rank) ideal_gain += discount(rank);
    scores.precision = hits / static_cast<double>(k_);
    scores.recall = hits / static_cast<double>(relevant.size());
    scores.ndcg /= ideal_gain;
    scores.map /= static_cast<double>(most_hits);
    scores.hit_rate = 1;
  }
  scores.is_cold = is_cold;
  users_[user] = scores;
}

double RankingAccumulator::coverage(Ranks& ranks, UserGroup group) const {
  std::vector<std::int32_t> listers(listed_for_known_.size());
  for (std::size_t item = 0; item < listers.size(); ++item) {
    const bool is_listed =
        (is_in(group, false) && listed_for_known_[item]) || (is_in(group, true) && listed_for_cold_[item]);
    listers[item] = is_listed ? 1 : 0;
  }
  ranks.sum(listers.data(), static_cast<std::int64_t>(listers.size()));
  const auto n_listed = std::count_if(listers.begin(), listers.end(), [](std::int32_t count) { return count > 0; });
  return static_cast<double>(n_listed) / static_cast<double>(listers.size());
}

RankingMetrics RankingAccumulator::means(Ranks& ranks, UserGroup group) const {
  const auto estimate = [&](double ListMetrics::* metric, double& mean, double& standard_error) {
    const auto total_of = [&](std::int64_t user) {
      return is_in(group, users_[user].is_cold) ? UserTotal{users_[user].*metric, 1} : UserTotal{};
    };
    const Estimate result = mean_over_users(static_cast<std::int64_t>(users_.size()), total_of, ranks);
    mean = result.mean;
    standard_error = result.standard_error;
  };
  RankingMetrics metrics;
  RankingStandardErrors& errors = metrics.standard_errors;
  estimate(&ListMetrics::precision, metrics.precision, errors.precision);
  estimate(&ListMetrics::recall, metrics.recall, errors.recall);
  estimate(&ListMetrics::ndcg, metrics.ndcg, errors.ndcg);
  estimate(&ListMetrics::map, metrics.map, errors.map);
  estimate(&ListMetrics::hit_rate, metrics.hit_rate, errors.hit_rate);
  estimate(&ListMetrics::mrr, metrics.mrr, errors.mrr);
  metrics.coverage = std::isnan(metrics.ndcg) ? metrics.ndcg : coverage(ranks, group);
  return metrics;
}

}  // namespace parlearn::detail
