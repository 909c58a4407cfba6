// The best predicted ratings belong to items that few have rated, and that few will. So a list is judged on whether it
// holds what a user goes on to rate. The model has seen every rating, so sampled users are fitted again without some.
#include "factorization/popularity_term.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "core/random.hpp"
#include "core/serial_run.hpp"
#include "recommend/descending_order.hpp"
#include "recommend/inner_future.hpp"
#include "recommend/select_best.hpp"
#include "recommend/user_means.hpp"

namespace parlearn::detail {
namespace {

// In spreads of the ratings.
constexpr std::array kTermWeights{0.0, 0.5, 1.5, 4.0, 8.0, 16.0};
constexpr std::int64_t kTermListLength = 20;
constexpr double kTermErrors = 3;  // standard errors by which a term must beat none
constexpr std::int64_t kMostTermUsers = 400;
constexpr std::int64_t kFewestTermUsers = 50;
constexpr double kHeldOutShare = 0.2;
constexpr double kMostFoldedRatings = 50;  // a fit's time grows with their square

struct HeldOutRater {
  std::vector<std::int32_t> seen;
  std::vector<std::int32_t> rated;
  Matrix factors;
};

HeldOutRater hold_out_rater(const RecommenderState& model, const FactorScorer& scorer, std::int32_t user, Random random,
                            Run& run) {
  const EventRow events = known_user(model, user).events;
  const double folded_share = kMostFoldedRatings / static_cast<double>(events.items.size());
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
  users = evenly_spaced<std::int32_t>(users, kMostTermUsers, run.ranks());
  const std::int64_t first_user = run.ranks().before(model.users.counts.size());
  std::vector<HeldOutRater> raters(users.size());
  run.for_each(static_cast<std::int64_t>(users.size()), [&](std::int64_t index, int thread) {
    const Random random(seed, Stream::kHoldOut, first_user + users[index] + 1);
    raters[index] = hold_out_rater(model, scorer, users[index], random, SerialRun(run, thread).run());
  });
  const auto has_none = [](const HeldOutRater& rater) { return rater.rated.empty(); };
  raters.erase(std::remove_if(raters.begin(), raters.end(), has_none), raters.end());
  return raters;
}

std::vector<double> rater_ndcgs(const std::vector<HeldOutRater>& raters, const Matrix& items, Span<const float> offsets,
                                double unit, Run& run) {
  const auto size = static_cast<std::int64_t>(raters.size());
  RankingTally rated(size, items.rows(), kTermListLength);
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
  std::vector<double> scores(size);
  for (std::int64_t index = 0; index < size; ++index) scores[index] = rated.users()[index].ndcg;
  return scores;
}

}  // namespace

Buffer<float> choose_popularity_term(const RecommenderState& model, const FactorScorer& items, double unit,
                                     std::uint64_t seed, Run& run) {
  const std::vector<HeldOutRater> raters = sample_raters(model, items, seed, run);
  if (run.ranks().sum(static_cast<std::int64_t>(raters.size())) < kFewestTermUsers) return {};
  const FactorSide& side = items.learned().items;
  const auto term_at = [&](double weight) {
    Buffer<float> term(side.biases.size());
    std::transform(model.items.counts.begin(), model.items.counts.end(), term.begin(),
                   [&](std::int32_t count) { return static_cast<float>(weight * unit * std::log1p(count)); });
    return term;
  };
  std::vector<std::vector<double>> ndcgs;
  std::size_t best = 0;
  const auto gain_over = [&](std::size_t from, std::size_t to) {
    const auto of_user = [&](std::int64_t user) { return UserTotal{ndcgs[to][user] - ndcgs[from][user], 1}; };
    return mean_over_users(static_cast<std::int64_t>(raters.size()), of_user, run.ranks());
  };
  for (const double weight : kTermWeights) {
    Buffer<float> offsets = term_at(weight);
    for (std::int64_t item = 0; item < offsets.size(); ++item) offsets[item] += side.biases[item];
    ndcgs.push_back(rater_ndcgs(raters, side.factors, offsets, unit, run));
    if (gain_over(best, ndcgs.size() - 1).mean > 0) best = ndcgs.size() - 1;
  }
  const Estimate gain = gain_over(0, best);
  return gain.mean > kTermErrors * gain.standard_error ? term_at(kTermWeights[best]) : Buffer<float>();
}

}  // namespace parlearn::detail
