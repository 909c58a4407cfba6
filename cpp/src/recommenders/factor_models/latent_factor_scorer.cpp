// Fold-in and partial_fit, as shared by MatrixFactorization, ImplicitALS and RoBiRank.
#include "recommenders/factor_models/latent_factor_scorer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/base/update.hpp"
#include "recommenders/base/wide_dot.hpp"
#include "recommenders/factor_models/row_update.hpp"
#include "recommenders/factor_models/warm_start.hpp"

namespace parlearn::detail {
namespace {

constexpr double kUndampedShare = 1.0 / 30;  // with this fraction of new events, a row's change is not damped

// The passes of a warm-started update: sqrt(n) + n * new_share, where a full fit takes n. Empty if a fresh fit is
// better, because it costs little more or the earlier model saw too little of the data.
std::optional<int> warm_passes(const ModelSettings& settings, double new_share) {
  const double full_passes = std::visit([](const auto& options) { return options.max_iter.value_or(1); }, settings);
  const double passes = std::ceil(std::sqrt(full_passes) + (full_passes * new_share));
  if (new_share >= 0.5 || passes >= full_passes) return std::nullopt;
  return static_cast<int>(passes);
}

// An update's passes also train on the old events, which over many updates would overfit an early-stopped model. So
// each row's change is scaled by min(1, share / kUndampedShare), where share is the fraction of new events in the row
// or in all the data, whichever is larger. `bias_shift` compensates for half of the change in the global bias.
void damp_update(const WarmStartSide& earlier, Span<const std::int32_t> counts, Span<const std::int32_t> new_counts,
                 double new_share, double bias_shift, FactorSide& side, Run& run) {
  const std::int64_t n_factors = side.factors.cols();
  const auto damp_rows = [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      if (earlier.counts[row] == 0) continue;
      const double kept = std::max(new_share, 1.0 * new_counts[row] / counts[row]) / kUndampedShare;
      if (kept >= 1) continue;
      const auto interpolate = [kept](double from, double to) {
        return static_cast<float>(from + (kept * (to - from)));
      };
      float* factors = side.factors.row(row);
      std::transform(earlier.factors.row(row), earlier.factors.row(row) + n_factors, factors, factors, interpolate);
      side.biases[row] = interpolate(earlier.biases[row] + bias_shift, side.biases[row]);
    }
  };
  run.for_ranges(earlier.ids.size(), rows_per_task(n_factors), damp_rows);
}

// The weight of each of the events, by its latest occurrence. Empty if the history does not show their ages.
std::vector<float> recency_weights(const History& history, EventRow events, const HalfLife& half_life,
                                   const TimeAxis& axis) {
  const bool by_order = axis.kind == TimeKind::kOrder;
  const std::int64_t size = history.items.size();
  if (half_life.is_none() || size == 0 || (!by_order && history.times.empty())) return {};
  const Decay decay(half_life, axis);
  const double now = by_order ? 0 : std::max(axis.now, history.times[size - 1]);
  std::vector<float> recency(events.items.size(), decay.at_age(std::numeric_limits<double>::infinity()));
  for (std::int64_t place = 0; place < size; ++place) {
    const std::int64_t pair =
        std::lower_bound(events.items.begin(), events.items.end(), history.items[place]) - events.items.begin();
    if (pair == events.items.size() || events.items[pair] != history.items[place]) continue;
    if (history.value(place) <= 0 && events.values[pair] > 0) continue;  // a returned purchase
    recency[pair] = decay.at_age(by_order ? static_cast<double>(size - 1 - place) : now - history.times[place]);
  }
  return recency;
}

}  // namespace

HalfLife LatentFactorScorer::half_life() const {
  if (learned().time_axis.kind == TimeKind::kNone) return {};
  if (const auto* options = std::get_if<RoBiRankOptions>(&settings_)) return options->half_life;
  if (const auto* options = std::get_if<ImplicitAlsOptions>(&settings_)) return options->half_life;
  return {};
}

FoldedUser LatentFactorScorer::fold_in(const RecommenderState& model, const UserQuery& query, Run& run) const {
  const EventRow& events = query.events;
  std::vector<std::int32_t> items;
  std::vector<float> values;
  for (std::int64_t place = 0; place < events.items.size(); ++place) {
    if (!is_trained(model.items, events.items[place])) continue;
    items.push_back(events.items[place]);
    values.push_back(events.values[place]);
  }
  if (items.empty()) return {Matrix(1, learned().items.factors.cols())};
  const EventRow trained{items, values};
  return solve_user(model, trained, recency_weights(query.history, trained, half_life(), learned().time_axis), run);
}

RecommenderState LatentFactorScorer::update(const Update& update, Run& run) const {
  if (update.is_small()) {
    return update_rows(update, learned(), [&](FactorModel&& larger) { return with_factors(std::move(larger)); }, run);
  }
  const RecommenderState& earlier = RecommenderAccess::state(update.earlier());
  double new_share = update.new_share();
  if (!half_life().is_none()) {
    // The earlier events' weights have decayed since the last fit, which raises the new events' share.
    const TimeAxis& before = learned().time_axis;
    const double elapsed = time_axis_of(TrainingData(update.all(), run).timeline(run), run).now - before.now;
    const double decayed = (1 - new_share) * Decay(half_life(), before).at_age(elapsed);
    new_share /= new_share + decayed;
  }
  const std::optional<int> passes = warm_passes(settings_, new_share);
  if (!passes) return refit(update.all(), settings_, {}, run);

  ModelSettings short_run = settings_;
  const auto limit_passes = [&](auto& options) {
    options.max_iter = passes;
    options.random_state += earlier.history.size();  // or every update would draw the same samples
  };
  std::visit(limit_passes, short_run);
  FitExtras extras;
  // update.earlier() cannot be the warm start, since its scorer may be a wrapper around this one.
  extras.warm_start =
      as_warm_start(earlier.users, earlier.items, std::const_pointer_cast<LatentFactorScorer>(shared_from_this()));
  RecommenderState updated = refit(update.all(), short_run, extras, run);
  auto& scorer = dynamic_cast<LatentFactorScorer&>(*updated.scorer);
  scorer.settings_ = settings_;
  // ImplicitALS runs to convergence, and rotates its factors, so old and new ones do not mix.
  if (kind().id == RecommenderKind::kImplicitAls) return updated;
  const double bias_shift = (earlier.global_bias - updated.global_bias) / 2;
  damp_update({earlier.users, learned().users}, updated.users.counts, update.new_by_user(), new_share, bias_shift,
              scorer.mutable_learned().users, run);
  damp_update({earlier.items, learned().items}, updated.items.counts, update.new_by_item(), new_share, bias_shift,
              scorer.mutable_learned().items, run);
  return updated;
}

}  // namespace parlearn::detail
