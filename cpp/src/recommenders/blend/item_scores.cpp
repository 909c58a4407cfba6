#include "recommenders/blend/item_scores.hpp"

#include <algorithm>
#include <cmath>

namespace parlearn::detail {
namespace {

constexpr std::int64_t kRankerBatchSize = 512;
constexpr std::int64_t kTopItems = 10;
// New items may be stock that nobody wants. On validation splits of Online Retail and citeulike-t, this discount of
// their odds keeps most of the gain where they are wanted, and costs about 2% of NDCG where none is.
constexpr double kNewItemDiscount = 0.6;
constexpr double kMinTopProbability = 0.05;
constexpr double kDefaultTopProbability = 0.5;

float bounded(float score) {
  return score > kLowestBlendScore ? std::min(score, -kLowestBlendScore) : kLowestBlendScore;
}

// ln(the sum of exp(score) over the kTopItems best), or 0 if there is none.
double top_log_sum_exp(const std::vector<float>& scores, TopK& best) {
  best.reset(kTopItems, TopK::kAnyFinite);
  for (std::size_t at = 0; at < scores.size(); ++at) best.offer(static_cast<std::int32_t>(at), scores[at]);
  const std::vector<ScoredId>& top = best.best_first();
  if (top.empty()) return 0;
  double sum = 0;
  for (const ScoredId entry : top) sum += std::exp(entry.score() - top[0].score());
  return top[0].score() + std::log(sum);
}

}  // namespace

const std::vector<float>& ItemScores::score_known(QuerySignals& signals, Span<const std::int32_t> items) {
  known_.resize(items.size());
  for (std::int64_t first = 0; first < items.size(); first += kRankerBatchSize) {
    const std::int64_t count = std::min(kRankerBatchSize, items.size() - first);
    blend_.ranker->score(signals.features({items.data() + first, count}), hidden_, block_);
    std::transform(block_.begin(), block_.begin() + count, known_.begin() + first, bounded);
  }
  return known_;
}

// A new item is the next like with the probability exp(affinity) / n_items. One of the ten best known items is, with a
// probability near the blend's NDCG@10 on the validation set. With q the ratio of the two, the item's score is
// ln(the sum of exp(score) over those ten) + ln(kNewItemDiscount q / (1 + the sum of the ten largest q)).
// The divisor keeps the ten best new items from ever outweighing the ten best known ones.
const std::vector<float>& ItemScores::score_new(QuerySignals& signals) {
  if (!profile_) profile_.emplace(new_items_->space);
  new_items_->affinities(signals.profile(), *profile_, new_);
  const double top_probability =
      blend_.measured.any() ? std::max(kMinTopProbability, blend_.scores.blend.new_items) : kDefaultTopProbability;
  const double known_log_mass = std::log(top_probability * static_cast<double>(new_items_->space.factors.rows()));
  const double new_log_mass = top_log_sum_exp(new_, best_);
  const double divisor =
      std::max(known_log_mass, new_log_mass) + std::log1p(std::exp(-std::abs(known_log_mass - new_log_mass)));
  const auto shift = static_cast<float>(top_log_sum_exp(score_known(signals, signals.top_unseen()), best_) +
                                        std::log(kNewItemDiscount) - divisor);
  for (float& score : new_) score = bounded(score + shift);
  return new_;
}

}  // namespace parlearn::detail
