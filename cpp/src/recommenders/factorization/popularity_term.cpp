// Chooses the weight of log popularity in a rating model's lists. The highest predicted ratings go to rarely rated
// items, which users are unlikely to choose. So the weight maximises NDCG on ratings that are held out from a sample of
// users, who are folded in again without them.
#include "recommenders/factorization/popularity_term.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "core/serial_run.hpp"
#include "recommenders/base/descending_order.hpp"
#include "recommenders/base/select_best.hpp"
#include "recommenders/base/temporal_validation.hpp"
#include "recommenders/base/tuning/tuner.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

// Candidate weights, in standard deviations of the ratings. At the largest, ratings only reorder items of similar
// popularity.
constexpr std::array kTermWeights{8.0, 4.0, 1.5, 0.5, 0.0};
// A lighter weight must win by this share, which is about the noise of this many users on MovieLens.
constexpr double kTermMargin = 0.03;
constexpr std::int64_t kTermListLength = 20;
constexpr std::int64_t kMaxTermUsers = 400;
constexpr std::int64_t kMinTermUsers = 50;
constexpr double kHeldOutShare = 0.2;
constexpr double kMaxFoldedRatings = 50;  // a fit's time grows with their square

// If users chose items at random, the variance of the counts would be their mean, and any gain from them luck.
bool are_overdispersed(Span<const std::int32_t> counts) {
  double n_rated = 0;
  double sum = 0;
  double squares = 0;
  for (const double count : counts) {
    n_rated += count > 0 ? 1 : 0;
    sum += count;
    squares += count * count;
  }
  return (squares / sum) - (sum / n_rated) > 2;
}

struct HeldOutRater {
  std::vector<std::int32_t> seen;
  std::vector<std::int32_t> rated;
  Matrix factors;
};

HeldOutRater hold_out_rater(const RecommenderState& model, const FactorScorer& scorer, std::int32_t user, Random random,
                            Run& run) {
  const EventRow events = known_user(model, user).events;
  const double folded_share = kMaxFoldedRatings / static_cast<double>(events.items.size());
  HeldOutRater rater;
  std::vector<std::int32_t> items;
  std::vector<float> values;
  for (std::int64_t place = 0; place < events.items.size(); ++place) {
    const double draw = random.uniform();
    (draw < kHeldOutShare ? rater.rated : rater.seen).push_back(events.items[place]);
    if (draw >= kHeldOutShare && draw < kHeldOutShare + folded_share) {
      items.push_back(events.items[place]);
      values.push_back(events.values[place]);
    }
  }
  if (!rater.rated.empty()) rater.factors = scorer.fold_in(model, {kUnknown, {items, values}}, run).factors;
  return rater;
}

std::vector<HeldOutRater> sample_raters(const RecommenderState& model, const FactorScorer& scorer, std::uint64_t seed,
                                        Run& run) {
  std::vector<std::int32_t> users;
  for (std::int32_t user = 0; user < model.users.counts.size(); ++user) {
    if (model.users.counts[user] > 1) users.push_back(user);
  }
  users = evenly_spaced<std::int32_t>(users, kMaxTermUsers, run.ranks());
  const std::int64_t first_user = run.ranks().exclusive_scan(model.users.counts.size());
  std::vector<HeldOutRater> raters(users.size());
  run.for_each(static_cast<std::int64_t>(users.size()), [&](std::int64_t index, int thread) {
    const Random random(seed, Stream::kHoldOut, first_user + users[index] + 1);
    raters[index] = hold_out_rater(model, scorer, users[index], random, SerialRun(run, thread).run());
  });
  const auto has_none = [](const HeldOutRater& rater) { return rater.rated.empty(); };
  raters.erase(std::remove_if(raters.begin(), raters.end(), has_none), raters.end());
  return raters;
}

double rater_ndcg(const std::vector<HeldOutRater>& raters, const Matrix& items, Span<const float> offsets, double unit,
                  Run& run) {
  const auto size = static_cast<std::int64_t>(raters.size());
  RankingAccumulator rated(size, items.rows(), kTermListLength);
  Selection selection;
  selection.n_queries = size;
  selection.n = kTermListLength;
  selection.query = [&](std::int64_t index) {
    return Query{raters[index].factors.row(0), raters[index].seen, raters[index].rated};
  };
  selection.deliver = [&](std::int64_t index, Span<const std::int32_t> list, Span<const float> /*scores*/) {
    rated.add(index, list, raters[index].rated);
  };
  select_best(PackedCandidates(items.view(), offsets, all_ids(items.rows()), std::sqrt(unit), run), selection, run);
  return rated.means(run.ranks()).ndcg;
}

}  // namespace

Buffer<float> choose_popularity_term(const RecommenderState& model, const FactorScorer& items, double unit,
                                     std::uint64_t seed, Run& run) {
  if (!are_overdispersed(model.items.counts)) return {};
  const std::vector<HeldOutRater> raters = sample_raters(model, items, seed, run);
  if (run.ranks().sum(static_cast<std::int64_t>(raters.size())) < kMinTermUsers) return {};
  const FactorSide& side = items.learned().items;
  const auto term_at = [&](double weight, Span<const std::int32_t> counts) {
    Buffer<float> term(counts.size());
    std::transform(counts.begin(), counts.end(), term.begin(),
                   [&](std::int32_t count) { return static_cast<float>(weight * unit * std::log1p(count)); });
    return term;
  };
  std::vector<std::int32_t> past_counts(side.biases.size());
  for (const HeldOutRater& rater : raters) {
    for (const std::int32_t item : rater.rated) --past_counts[item];
  }
  run.ranks().sum(past_counts.data(), side.biases.size());
  for (std::int64_t item = 0; item < side.biases.size(); ++item) past_counts[item] += model.items.counts[item];

  struct Point {
    double weight;
  };
  Tuner<Point> tuner({0}, kTermWeights.size(), [&](const Point& point) {
    Buffer<float> offsets = term_at(point.weight, past_counts);
    for (std::int64_t item = 0; item < offsets.size(); ++item) offsets[item] += side.biases[item];
    return rater_ndcg(raters, side.factors, offsets, unit, run);
  });
  for (const double weight : kTermWeights) tuner.improves({weight}, kTermMargin);
  return tuner.best().weight > 0 ? term_at(tuner.best().weight, model.items.counts) : Buffer<float>();
}

}  // namespace parlearn::detail
