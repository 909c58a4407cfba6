// Folds in a new user by L-BFGS on RoBiRank's loss.
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "events/csr.hpp"
#include "kernels/dispatch.hpp"
#include "linalg/lbfgs.hpp"
#include "recommenders/base/popularity.hpp"
#include "recommenders/base/select_best.hpp"
#include "recommenders/factor_models/latent_factor_scorer.hpp"
#include "recommenders/robirank/fields.hpp"
#include "recommenders/robirank/fit.hpp"
#include "recommenders/robirank/settings.hpp"
#include "recommenders/robirank/targets.hpp"
#include "recommenders/robirank/user_loss.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kSampledItems = 256;
constexpr std::int64_t kTopItems = 128;
constexpr int kInitialSteps = 3;
constexpr int kMaxSteps = 10;
constexpr int kMaxExactSteps = 100;
constexpr std::int64_t kMaxExactItems = 1000;
constexpr double kTargetCurvature = 0.1;  // only a guess at the first step's length

using WeightedItems = std::vector<std::pair<std::int32_t, float>>;  // in ascending order

// A stratified sample by popularity: the middle item of each stratum, weighted by its size. Strata grow as items get
// rarer.
WeightedItems sample_items(const RecommenderState& model, std::int64_t count, Run& run) {
  const std::vector<std::int32_t> order = items_by_likes(model, run);
  const auto size = static_cast<std::int64_t>(order.size());
  WeightedItems sample;
  for (std::int64_t stratum = 1, begin = 0; begin < size; ++stratum) {
    const double share = std::min(1.0, static_cast<double>(stratum) / static_cast<double>(count));
    const std::int64_t end =
        count >= size ? begin + 1
                      : std::max<std::int64_t>(begin + 1, std::llround(share * share * static_cast<double>(size)));
    const std::int32_t item = order[(begin + end) / 2];
    if (is_trained(model.items, item)) sample.emplace_back(item, static_cast<float>(end - begin));
    begin = end;
  }
  std::sort(sample.begin(), sample.end());
  return sample;
}

// A score that, going by the sample, kTopItems items beat with room to spare. It saves the search for them most of
// its work. A heavy sampled item is weak evidence, so it counts for no more than kTopItems / 2.
float top_items_threshold(const Matrix& items, const float* user, const WeightedItems& sample) {
  const auto dot = kernels::active().factorization.dot;
  std::vector<std::pair<float, float>> scored;
  scored.reserve(sample.size());
  for (const auto& [item, weight] : sample) scored.emplace_back(dot(user, items.row(item), items.stride()), weight);
  std::make_heap(scored.begin(), scored.end());
  float above = 0;
  for (auto end = scored.end(); end != scored.begin(); std::pop_heap(scored.begin(), end--)) {
    above += std::min(scored[0].second, kTopItems / 2.0F);
    if (above >= 2 * kTopItems) return scored[0].first;
  }
  return Query{}.floor;
}

void add_top_items(const FactorScorer& scorer, const RecommenderState& model, const float* user, WeightedItems& rivals,
                   Run& run) {
  const float floor = top_items_threshold(scorer.learned().items.factors, user, rivals);
  Selection selection;
  selection.n_queries = 1;
  selection.n = kTopItems;
  selection.query = [&](std::int64_t /*query*/) { return Query{user, {}, {}, floor}; };
  selection.deliver = [&](std::int64_t /*query*/, Span<const std::int32_t> items, Span<const float> /*scores*/) {
    for (const std::int32_t item : items) {
      if (is_trained(model.items, item)) rivals.emplace_back(item, 1);
    }
  };
  const auto n_sampled = static_cast<std::ptrdiff_t>(rivals.size());
  select_best(scorer.packed_items(model, nullptr, false, run), selection, run);
  std::sort(rivals.begin() + n_sampled, rivals.end());
  std::inplace_merge(rivals.begin(), rivals.begin() + n_sampled, rivals.end());
}

// An item that is listed twice is among the highest, and stands for itself alone.
Rivals distinct_rivals(const WeightedItems& weighted) {
  Rivals rivals;
  for (const auto& [item, weight] : weighted) {
    if (!rivals.items.empty() && rivals.items.back() == item) continue;
    rivals.items.push_back(item);
    rivals.weights.push_back(weight);
  }
  return rivals;
}

class RoBiRankScorer final : public LatentFactorScorerOf<RoBiRankOptions> {
 public:
  using LatentFactorScorerOf::LatentFactorScorerOf;

  [[nodiscard]] const ScorerKind& kind() const override { return kRoBiRankKind; }

 private:
  [[nodiscard]] FoldedUser solve_user(const RecommenderState& model, EventRow history, Span<const float> recency,
                                      Run& run) const override;

  Lazy<WeightedItems> sample_;
};

FoldedUser RoBiRankScorer::solve_user(const RecommenderState& model, EventRow history, Span<const float> recency,
                                      Run& run) const {
  const RoBiRankOptions& settings = options();
  const Matrix& items = learned().items.factors;
  std::vector<float> weights(history.values.size());
  weigh_targets(history.values, recency, confidence_of(settings), weights.data());
  const std::int64_t n_targets = history.values.size() - std::count(weights.begin(), weights.end(), 0.0F);
  const double weight_decay = weight_decay_of(settings, n_targets);
  const double penalty = weight_decay * static_cast<double>(n_targets);
  const std::vector<double> curvature(items.cols(), penalty + (kTargetCurvature * static_cast<double>(n_targets)));

  FoldedUser folded{Matrix(1, items.cols()), 0};
  std::vector<double> user(items.cols());
  const auto improve = [&](const WeightedItems& rivals, int max_steps, double precision) {
    UserLoss loss(items, history.items, weights, distinct_rivals(rivals), penalty);
    minimize_lbfgs(std::ref(loss), user,
                   {max_steps, curvature, precision * std::sqrt(static_cast<double>(n_targets)), {}}, run);
    std::transform(user.begin(), user.end(), folded.factors.row(0),
                   [](double value) { return static_cast<float>(value); });
  };
  const bool is_exact = items.rows() <= kMaxExactItems;
  const WeightedItems& sample =
      sample_.get([&] { return sample_items(model, is_exact ? items.rows() : kSampledItems, run); });
  if (is_exact) {
    improve(sample, kMaxExactSteps, 1e-2);
    return folded;
  }
  WeightedItems rivals = sample;
  improve(rivals, kInitialSteps, 0.1);
  add_top_items(*this, model, folded.factors.row(0), rivals, run);
  improve(rivals, kMaxSteps, 0.05);
  return folded;
}

}  // namespace

const ScorerKind kRoBiRankKind{RecommenderKind::kRoBiRank, OptionFields<RoBiRankOptions>::kKind, &RoBiRankScorer::read};

std::shared_ptr<Scorer> make_scorer(const RoBiRankOptions& resolved, FactorModel&& learned) {
  return std::make_shared<RoBiRankScorer>(resolved, std::move(learned));
}

}  // namespace parlearn::detail
