#include "recommenders/item_models/search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "events/times.hpp"
#include "recommenders/base/decay.hpp"
#include "recommenders/base/trend.hpp"
#include "recommenders/base/tuning/hold_out.hpp"
#include "recommenders/base/tuning/shrinkage.hpp"
#include "recommenders/base/tuning/tuner.hpp"
#include "recommenders/item_models/methods.hpp"
#include "recommenders/item_models/table_scores.hpp"

namespace parlearn::detail {
namespace {

// The budget of the search, and the relative gain in NDCG below which a trial counts as noise. Neither is tuned.
constexpr int kMaxTableTrials = 20;
constexpr double kMinTableGain = 0.003;
// Half-lives to try, as fractions of the log's time span or, with only an order, of the mean history's length.
constexpr std::array<double, 3> kHalfLifeShares{0.4, 0.1, 0.025};
constexpr double kMinHalfLifeShare = 1e-3;
// Values of popularity_weight to try. At the largest, the table only orders items that are about equally popular.
constexpr std::array<double, 9> kPopularityWeightGrid{0, 0.03, 0.1, 0.3, 1, 3, 10, 100, 1e4};

std::vector<double> popularity_shares(const Csr& events, const std::optional<Timeline>& timeline, const Decay& trend,
                                      Run& run) {
  std::vector<double> shares = decayed_likes(events, timeline, trend, run);
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
  return shares;
}

// For events too few to hold any out. The weight was the best on samples of 60 to 450 events of MovieLens 100K. Below
// kMinEvents, popularity is no more reliable than the table.
double unvalidated_shrinkage(const Csr& events, Run& run) {
  constexpr double kSmallDataWeight = 3;
  constexpr std::int64_t kMinEvents = 50;
  if (events.size() < kMinEvents) return 0;
  return std::max(kSmallDataWeight, choose_shrinkage(kPopularityWeightGrid, events, nullptr, {}, run));
}

// Fits tables on the training split, and measures them on the held-out likes.
template <class Options>
class TableTrials {
 public:
  TableTrials(const RecommenderState& model, const Csr& events, const std::optional<Timeline>& timeline, Run& run)
      : model_(model),
        events_(events),
        timeline_(timeline),
        axis_(time_axis_of(timeline, run)),
        shares_(
            popularity_shares(events, timeline, Decay(model.trend ? model.trend->half_life : HalfLife(), axis_), run)),
        run_(run) {}

  [[nodiscard]] const TimeAxis& axis() const { return axis_; }

  // Of each held-out user.
  std::vector<double> ndcgs(const Options& options, const HeldOutLikes& future) {
    const EventWeighting weighting(model_, options.half_life, axis_);
    if (!learned_ || !gives_same_table(*learned_, options)) {
      table_ = {};
      table_ = learn_table(weighting.training_matrix(events_, timeline_, run_), options, run_);
      learned_ = options;
    }
    const PopularityTerm popularity(table_, shares_, options.popularity_weight.value_or(0), run_);
    const auto query_of = [&](std::int64_t index) {
      UserQuery query = user_of(events_, timeline_, future.users[index].user);
      query.masked = query.events.items;
      return query;
    };
    return future.user_ndcgs([&](const HeldOutLikes::Deliver& deliver) {
      const ListRequest request{
          {static_cast<std::int64_t>(future.users.size()), query_of},
          std::min<std::int64_t>(kValidationLength, events_.cols),
          {},
          [&](std::int64_t index, Span<const std::int32_t> ids, RealSpan) { deliver(index, ids); }};
      TableScores{table_, weighting, popularity}.select(request, run_);
    });
  }

 private:
  [[nodiscard]] bool gives_same_table(const Options& one, Options other) const {
    other.popularity_weight = one.popularity_weight;
    if (!has_times(axis_.kind)) other.half_life = one.half_life;
    bool is_same = true;
    OptionFields<Options>::for_each([&](const char* /*name*/, auto field) { is_same &= one.*field == other.*field; });
    return is_same;
  }

  const RecommenderState& model_;
  const Csr& events_;
  const std::optional<Timeline>& timeline_;
  TimeAxis axis_;
  std::vector<double> shares_;
  Run& run_;
  std::optional<Options> learned_;
  ItemTable table_;
};

template <class Options>
struct TablePoint {
  Options options;
  double half_life_share = 0;  // 0 for none
  bool is_in_range = true;
};

template <class Options>
void search_half_life(Tuner<TablePoint<Options>>& tuner, const TimeAxis& axis) {
  const auto at_share = [&](double share) {
    TablePoint<Options> point = tuner.best();
    point.options.half_life = half_life_at(share, axis);
    point.half_life_share = share;
    point.is_in_range = share >= kMinHalfLifeShare && !point.options.half_life.is_none();
    return point;
  };
  for (const double share : kHalfLifeShares) {
    if (!tuner.improves(at_share(share), kMinTableGain) && share != kHalfLifeShares[0]) break;
  }
  if (tuner.best().half_life_share == 0) return;
  tuner.line_search([&](double offset) { return at_share(tuner.best().half_life_share * std::exp2(offset)); }, -1,
                    kMinTableGain);
}

template <class Options>
void search_range(Tuner<TablePoint<Options>>& tuner, const SearchRange<Options>& range) {
  const auto moved = [&](double steps) {
    TablePoint<Options> point = tuner.best();
    std::optional<double>& value = point.options.*range.member;
    const double from = value.value_or(range.first);
    const double to = range.is_logarithmic ? from * std::pow(range.step, steps) : from + (range.step * steps);
    value = std::round(std::clamp(to, range.lowest, range.highest) * 100) / 100;
    point.is_in_range = std::abs(value.value_or(from) - from) > 0.01;
    return point;
  };
  const LineSearchResult peak = tuner.line_search(moved, 1, kMinTableGain);
  if (peak.is_improvement) tuner.move_to({moved(peak.offset).options, tuner.best().half_life_share});
}

}  // namespace

template <class Options>
Options tune_table_options(const Options& options, const std::optional<Events>& validation, RecommenderState& model,
                           Run& run) {
  const Csr& events = *model.events;
  Options first = options;
  choose_solver(first, model);
  std::vector<SearchRange<Options>> ranges;
  for (const SearchRange<Options>& range : search_ranges(options, model)) {
    if (options.*range.member) continue;
    ranges.push_back(range);
    first.*range.member = range.first;
  }
  const bool tunes_half_life = options.half_life.is_auto() && model.timeline;
  if (options.half_life.is_auto()) first.half_life = {};
  first.popularity_weight = options.popularity_weight.value_or(0);
  if (ranges.empty() && !tunes_half_life) return first;

  std::optional<HoldOut> split;
  HeldOutLikes given;
  if (validation) {
    given = HeldOutLikes::of_events(*validation, events, options.random_state, run);
  } else {
    split = hold_out(events, model.timeline, {Split::kAuto, options.random_state, model.are_counts}, run);
    if (!split) {
      if (!options.popularity_weight) first.popularity_weight = unvalidated_shrinkage(events, run);
      return first;
    }
  }
  model.trend = choose_trend(model, run);
  const Csr& past = split ? split->events : events;
  const HeldOutLikes& future = split ? split->future : given;
  TableTrials<Options> trials(model, past, split ? split->timeline : model.timeline, run);
  StageLog log("search", kMaxTableTrials + static_cast<int>(kPopularityWeightGrid.size()), model.history, run);
  const auto measure = [&](const Options& tried, const HeldOutLikes& users) {
    std::vector<double> ndcgs = trials.ndcgs(tried, users);
    log.add(0, mean_of_users(ndcgs, run));
    return ndcgs;
  };
  Tuner<TablePoint<Options>> tuner({first}, kMaxTableTrials, [&](const TablePoint<Options>& point) {
    return point.is_in_range ? std::optional(mean_of_users(measure(point.options, future), run)) : std::nullopt;
  });
  tuner.start();
  if (tunes_half_life) search_half_life(tuner, trials.axis());
  for (const SearchRange<Options>& range : ranges) search_range(tuner, range);

  Options best = tuner.best().options;
  if (!options.popularity_weight) {
    const auto at_weight = [&](const HeldOutLikes& users, double weight) {
      best.popularity_weight = weight;
      return measure(best, users);
    };
    best.popularity_weight = choose_shrinkage(kPopularityWeightGrid, past, &future, at_weight, run);
  }
  return best;
}

template ItemKnnOptions tune_table_options(const ItemKnnOptions&, const std::optional<Events>&, RecommenderState&,
                                           Run&);
template EaseOptions tune_table_options(const EaseOptions&, const std::optional<Events>&, RecommenderState&, Run&);

}  // namespace parlearn::detail
