#include "recommenders/implicit_feedback/implicit_fit.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <variant>

#include "parlearn/errors.hpp"
#include "recommenders/base/decay.hpp"
#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/base/likes.hpp"
#include "recommenders/factor_models/warm_start.hpp"
#include "recommenders/implicit_feedback/popularity_prior.hpp"
#include "support/message.hpp"

namespace parlearn::detail {
namespace {

std::vector<std::uint8_t> copy_warm_rows(const WarmStartSide& earlier, const IdMap& ids, Matrix& factors, Run& run) {
  std::vector<std::uint8_t> taken(ids.size());
  for_shared_rows(earlier, ids, run, [&](std::int32_t index, std::int32_t old) {
    std::copy_n(earlier.factors.row(old), factors.cols(), factors.row(index));
    taken[index] = 1;
  });
  return taken;
}

FactorSide finalize_side(Matrix&& factors, Span<const std::int32_t> counts, Run& run) {
  run.for_ranges(factors.rows(), row_grain(factors), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t index = begin; index < end; ++index) {
      if (counts[index] == 0) std::fill_n(factors.row(index), factors.cols(), 0.0F);
    }
    if (!std::all_of(factors.row(begin), factors.row(end), [](float value) { return std::isfinite(value); })) {
      throw ErrorWith<DivergenceError>("training diverged: raise " + option("regularization"));
    }
  });
  return {std::move(factors)};
}

// The times' axis and each event's weight under the model's half-life. Both are empty if it has none.
std::pair<TimeAxis, Buffer<float>> age_events(const Csr& events, const std::optional<Timeline>& timeline,
                                              const ImplicitMethod& method, Run& run) {
  if (method.half_life().is_none()) return {};
  const TimeAxis axis = time_axis_of(timeline, run);
  return {axis, pair_weights(events, timeline, Decay(method.half_life(), axis), run)};
}

}  // namespace

RecommenderState fit_implicit(const Interactions& data, ImplicitMethod& method, const FitExtras& extras,
                              OpenCheckpoints open_checkpoints, Run& run) {
  if (extras.warm_start) check_warm_start(*extras.warm_start, data, method.settings());
  const TrainingData checked(data, run);
  checked.check_likes();
  const auto n_events = static_cast<double>(checked.n_events());
  constexpr double kSortingBytes = 21;  // an event, which a split and the sorted events themselves stay within
  const double aging_bytes = method.half_life().is_none() ? 0 : 24;  // its weight, in two orders, and their sorting
  checked.require_fit_memory(
      method.bytes(checked.n_users, checked.n_items, n_events) + ((kSortingBytes + aging_bytes) * n_events),
      n_factors_of(method.settings()));
  const auto sorted = [&] { return sort_into_rows(data.events, checked.n_users, checked.n_items, 0, run); };
  if (extras.validation) checked.check_validation(*extras.validation, run);

  RecommenderState model;
  checked.describe(model);
  const auto checkpoints = open_checkpoints(checked, 0, method.settings(), extras, model.history, run);
  const FitStart& start = checkpoints->start();
  method.adopt(start.settings);
  const std::uint64_t seed = std::visit([](const auto& options) { return options.random_state; }, start.settings);
  Csr events = sorted();
  model.typical_like = median_like(events, model.n_events, model.highest, run.ranks());
  std::optional<HeldOutLikes> given;
  if (extras.validation) given = HeldOutLikes::of_events(*extras.validation, events, seed, run);
  TimeAxis axis;
  Buffer<float> recency;
  if (!method.half_life().is_none()) std::tie(axis, recency) = age_events(events, checked.timeline(run), method, run);

  checkpoints->keep_time_axis(axis);

  // The first version of the search knew nothing of times, amounts or popularity, and its checkpoints go on that way.
  const bool is_first_version = start.search_version == 1;
  const auto resolve_settings = [&](const Csr& subset, Span<const float> subset_recency,
                                    const HeldOutLikes* validation) {
    ImplicitTask task{subset, subset_recency, validation, model.history, run, *checkpoints};
    task.values_are_amounts = !is_first_version && model.highest > std::max(model.lowest, 0.0) && !are_ratings(model);
    const bool chooses_weight = !is_first_version && method.searches() && !method.popularity_weight();
    const Factors trial = method.resolve_settings(task);
    if (chooses_weight) method.popularity_weight() = choose_popularity_weight(trial, task);
    method.popularity_weight() = method.popularity_weight().value_or(0);
  };
  const bool needs_search = !start.search_is_done && method.needs_validation();
  HoldOutOptions how{is_first_version ? Split::kRandom : Split::kAuto, seed, data.are_counts};
  how.skips_last = method.half_life().is_none();  // random likes would reward a search for undoing the decay
  if (auto split = needs_search && !given ? hold_out(events, checked.timeline(run), how, run) : std::nullopt) {
    events = {};  // so that only one copy is held while training
    const Buffer<float> past = age_events(split->events, std::exchange(split->timeline, {}), method, run).second;
    resolve_settings(split->events, past, &split->future);
    split.reset();
    events = sorted();
  } else if (!start.search_is_done) {
    resolve_settings(events, recency, needs_search && given ? &*given : nullptr);
  }
  checkpoints->end_search();

  const ImplicitTask task{events, recency, given ? &*given : nullptr, model.history, run, *checkpoints};
  Factors factors = method.cold_start(task);
  WarmRows warm;
  // Only the final run starts warm: the earlier model may have seen the likes that a search holds out.
  if (start.warm_start) {
    warm = {copy_warm_rows(warm_start_side(*start.warm_start, Axis::kUsers), model.users.ids, factors.users, run),
            copy_warm_rows(warm_start_side(*start.warm_start, Axis::kItems), model.items.ids, factors.items, run)};
  }
  method.train(task, warm, factors);
  Buffer<float> prior = popularity_prior(method.popularity_weight().value_or(0), factors, task);
  checkpoints->finish(prior);

  TrainingData::set_events(model, std::move(events), run);
  model.timeline = checked.timeline(run);
  model.scorer =
      method.scorer({finalize_side(std::move(factors.users), model.users.counts, run),
                     finalize_side(std::move(factors.items), model.items.counts, run), std::move(prior), axis});
  return model;
}

}  // namespace parlearn::detail
