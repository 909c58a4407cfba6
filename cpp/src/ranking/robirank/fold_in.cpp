// The exact loss of one user would score every item at every step. Nearly all of it comes from the items that the
// user scores highest, so those count in full, and a sample stands for the rest.
#include "recommend/fold_in.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "linalg/lbfgs.hpp"
#include "ranking/robirank/anchors.hpp"
#include "ranking/robirank/settings.hpp"
#include "ranking/robirank/user_loss.hpp"
#include "recommend/popularity.hpp"
#include "recommend/scoring.hpp"
#include "recommend/select_best.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kSampled = 256;
constexpr std::int64_t kHighest = 128;
constexpr int kRoughSteps = 3;
constexpr int kMostSteps = 10;
constexpr int kMostExactSteps = 100;
constexpr std::int64_t kMostExactItems = 1000;
constexpr double kAnchorCurvature = 0.1;  // only a guess at the first step's length

using Weighted = std::vector<std::pair<std::int32_t, float>>;

// The middle item of each stretch of the order of popularity. Stretches lengthen as the items get rarer.
Weighted sample_items(const RecommenderState& model, std::int64_t count, Run& run) {
  const std::vector<std::int32_t>& order = items_by_popularity(model, run);
  const auto size = static_cast<std::int64_t>(order.size());
  Weighted sample;
  for (std::int64_t stretch = 1, begin = 0; begin < size; ++stretch) {
    const double share = std::min(1.0, static_cast<double>(stretch) / static_cast<double>(count));
    const std::int64_t end =
        count >= size ? begin + 1
                      : std::max<std::int64_t>(begin + 1, std::llround(share * share * static_cast<double>(size)));
    const std::int32_t item = order[(begin + end) / 2];
    if (is_trained(model.items, item)) sample.emplace_back(item, static_cast<float>(end - begin));
    begin = end;
  }
  return sample;
}

void add_highest(const RecommenderState& model, const float* user, Weighted& rivals, Run& run) {
  Selection selection;
  selection.n_queries = 1;
  selection.n = kHighest;
  selection.query = [&](std::int64_t /*query*/) { return Query{user, {}, {}}; };
  selection.deliver = [&](std::int64_t /*query*/, Span<const std::int32_t> items, Span<const float> /*scores*/) {
    for (const std::int32_t item : items) {
      if (is_trained(model.items, item)) rivals.emplace_back(item, 1);
    }
  };
  select_best(packed_items(model, run), selection, run);
}

// An item that is listed twice is among the highest, and stands for itself alone.
Rivals distinct_rivals(Weighted weighted) {
  std::sort(weighted.begin(), weighted.end());
  Rivals rivals;
  for (const auto& [item, weight] : weighted) {
    if (!rivals.items.empty() && rivals.items.back() == item) continue;
    rivals.items.push_back(item);
    rivals.weights.push_back(weight);
  }
  return rivals;
}

}  // namespace

FoldedUser fold_in(const RecommenderState& model, const RoBiRankOptions& settings, UserHistory history, Run& run) {
  const Matrix& items = model.items.factors;
  std::vector<float> weights(history.values.size());
  weigh_anchors(history.values, confidence_of(settings), weights.data());
  const std::int64_t n_anchors = history.values.size() - std::count(weights.begin(), weights.end(), 0.0F);
  const double shrink = shrink_of(settings, n_anchors);
  const double penalty = shrink * static_cast<double>(n_anchors);
  const std::vector<double> curvature(items.cols(), penalty + (kAnchorCurvature * static_cast<double>(n_anchors)));

  FoldedUser folded{Matrix(1, items.cols()), 0};
  std::vector<double> user(items.cols());
  const auto improve = [&](const Weighted& rivals, int most_steps, double precision) {
    UserLoss loss(items, history.items, weights, distinct_rivals(rivals), penalty);
    minimize_lbfgs(std::ref(loss), user,
                   {most_steps, curvature, precision * std::sqrt(static_cast<double>(n_anchors)), {}}, run);
    std::transform(user.begin(), user.end(), folded.factors.row(0),
                   [](double value) { return static_cast<float>(value); });
  };
  if (items.rows() <= kMostExactItems) {
    improve(sample_items(model, items.rows(), run), kMostExactSteps, 1e-2);
    return folded;
  }
  Weighted rivals = sample_items(model, kSampled, run);
  improve(rivals, kRoughSteps, 0.1);
  add_highest(model, folded.factors.row(0), rivals, run);
  improve(rivals, kMostSteps, 0.05);
  return folded;
}

}  // namespace parlearn::detail
