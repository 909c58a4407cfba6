#include "recommenders/base/trend.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>

#include "events/times.hpp"
#include "recommenders/base/baseline_lists.hpp"
#include "recommenders/base/decay.hpp"
#include "recommenders/base/descending_order.hpp"
#include "recommenders/base/temporal_validation.hpp"
#include "recommenders/base/tuning/hold_out.hpp"
#include "recommenders/base/tuning/tuner.hpp"

namespace parlearn::detail {
namespace {

// Trial 0 has no half-life, and trial t has 2^-t of the log's span.
constexpr int kTrendTrials = 11;
constexpr std::int64_t kMaxTrendUsers = 3000;
constexpr double kSignificantStandardErrors = 2;
constexpr double kFixedPointOne = 0x1p32;  // weights are summed in fixed point, with 32 fractional bits

// Collective. Row i has item i's decayed likes up to `cut` under each trial. Whole numbers add up the same in any
// order.
Buffer<std::int64_t> count_trials(const RecommenderState& model, double cut, double span, Run& run) {
  const std::int64_t n_users = model.users.counts.size();
  const std::int64_t size = kTrendTrials * model.items.counts.size();
  const std::int64_t n_tables = std::min<std::int64_t>(run.threads(), 1 + (model.n_events / size));
  require_memory(static_cast<double>(n_tables * size) * sizeof(std::int64_t), "choosing the half-life of the trend");
  std::vector<Buffer<std::int64_t>> tables(n_tables);
  run.team(n_tables, [&](int thread, int team_size) {
    Buffer<std::int64_t>& table = tables[thread] = Buffer<std::int64_t>(size);
    std::vector<std::int32_t> last_user(model.items.counts.size(), kUnknown);
    const auto add = [&](std::int32_t item, double time) {
      std::int64_t* counts = table.data() + (std::int64_t{item} * kTrendTrials);
      counts[0] += static_cast<std::int64_t>(kFixedPointOne);
      double weight = std::exp2((time - cut) / span);
      for (int trial = 1; trial < kTrendTrials && weight > 0x1p-16; ++trial) {
        weight *= weight;  // halving the half-life squares the weight
        counts[trial] += static_cast<std::int64_t>(weight * kFixedPointOne);
      }
    };
    for (std::int64_t user = thread * n_users / team_size; user < (thread + 1) * n_users / team_size; ++user) {
      if (user % 256 == 0 && run.stopping(thread)) return;
      for_latest_likes(model, static_cast<std::int32_t>(user), -std::numeric_limits<double>::infinity(), cut, last_user,
                       add);
    }
  });
  for (std::int64_t table = 1; table < n_tables; ++table) {
    std::transform(tables[table].begin(), tables[table].end(), tables[0].begin(), tables[0].begin(), std::plus<>());
  }
  run.ranks().sum(tables[0].data(), size);
  return std::move(tables[0]);
}

// Of each user's list under one trial.
std::vector<double> trial_ndcgs(const Buffer<std::int64_t>& counts, int trial, const ValidationUsers& validation,
                                Run& run) {
  std::vector<std::int32_t> keys(counts.size() / kTrendTrials);
  for (std::size_t item = 0; item < keys.size(); ++item) {
    const std::int64_t* row = counts.data() + (item * kTrendTrials);
    // The all-time count breaks ties among items with no recent like.
    const float count = static_cast<float>(row[trial]) + (static_cast<float>(row[0]) * 0x1p-40F);
    keys[item] = static_cast<std::int32_t>(ordered_bits(count) - ordered_bits(0));
  }
  const RankingAccumulator accumulator = evaluate_popular_lists(keys, validation.users, kValidationLength, run);
  std::vector<double> ndcgs(validation.users.size());
  std::transform(accumulator.users().begin(), accumulator.users().end(), ndcgs.begin(),
                 [](const ListMetrics& list) { return list.ndcg; });
  return ndcgs;
}

}  // namespace

HalfLife choose_half_life(const RecommenderState& model, Run& run, std::vector<Progress>* history) {
  if (!model.timeline || !has_times(model.timeline->kind)) return {};
  const TimeAxis axis = time_axis_of(model.timeline, run);
  const std::vector<double> times = sample_of_times(*model.timeline, run.ranks());
  const Span<const double> past = training_period(times);
  if (past.empty() || half_life_at(std::ldexp(1, -kTrendTrials), axis).is_none()) return {};
  const double cut = past[past.size() - 1];
  const Buffer<std::int64_t> counts = count_trials(model, cut, axis.span, run);
  const ValidationUsers validation(model, cut, true, kMaxTrendUsers, run);

  std::optional<StageLog> log;
  if (history != nullptr) log.emplace("search", kTrendTrials, *history, run);
  std::vector<std::vector<double>> ndcgs(kTrendTrials);
  struct Point {
    int trial;
  };
  Tuner<Point> tuner({0}, kTrendTrials, [&](const Point& point) {
    const int trial = point.trial;
    ndcgs[trial] = trial_ndcgs(counts, trial, validation, run);
    const double ndcg = mean_of_users(ndcgs[trial], run);
    if (log) log->add(0, ndcg);
    return ndcg;
  });
  for (int trial = 0; trial < kTrendTrials; ++trial) tuner.improves({trial}, 0);
  // A short half-life rests on few events and often wins by noise, so trials are compared by a paired test.
  const auto is_significantly_worse = [&](int trial) {
    const auto loss_of = [&](std::int64_t user) {
      return UserTotal{ndcgs[tuner.best().trial][user] - ndcgs[trial][user], 1};
    };
    const Estimate loss = mean_over_users(static_cast<std::int64_t>(validation.users.size()), loss_of, run.ranks());
    return loss.mean > kSignificantStandardErrors * loss.standard_error;
  };
  if (!is_significantly_worse(0)) return {};
  int longest = 1;
  while (is_significantly_worse(longest)) ++longest;
  return half_life_at(std::ldexp(1, -longest), axis);
}

Trend make_trend(const RecommenderState& model, const HalfLife& half_life, Run& run) {
  if (half_life.is_none() || !model.events) return {};
  const Csr& events = *model.events;
  const Buffer<float> weights =
      pair_weights(events, model.timeline, Decay(half_life, time_axis_of(model.timeline, run)), run);
  std::vector<double> totals(events.cols);
  for (std::int64_t place = 0; place < events.size(); ++place) {
    if (model.predicts_ratings || events.values[place] > 0) totals[events.indices[place]] += weights[place];
  }
  run.ranks().sum(totals.data(), events.cols);
  const double total = std::accumulate(totals.begin(), totals.end(), 0.0);
  Trend trend{half_life, Buffer<float>(events.cols)};
  std::transform(totals.begin(), totals.end(), trend.shares.begin(),
                 [=](double likes) { return static_cast<float>(likes / total); });
  return trend;
}

Trend update_trend(const RecommenderState& earlier, const RecommenderState& model, Run& run) {
  if (!earlier.trend || std::ilogb(model.n_events) != std::ilogb(earlier.n_events)) return choose_trend(model, run);
  const HalfLife& half_life = earlier.trend->half_life;
  // New times may show that the old ones were not counted from 1970.
  const bool is_unit_unknown =
      half_life.kind() == HalfLife::Kind::kDuration && time_axis_of(model.timeline, run).ticks_per_second == 0;
  return is_unit_unknown ? choose_trend(model, run) : make_trend(model, half_life, run);
}

}  // namespace parlearn::detail
