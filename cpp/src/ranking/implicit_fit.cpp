#include "ranking/implicit_fit.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>

#include "core/message.hpp"
#include "parlearn/errors.hpp"
#include "recommend/fit_inputs.hpp"

namespace parlearn::detail {
namespace {

std::vector<std::uint8_t> take_rows(const ModelSide& earlier, const IdMap& ids, Matrix& factors, Run& run) {
  std::vector<std::uint8_t> taken(ids.size());
  for_shared_rows(earlier, ids, run, [&](std::int32_t index, std::int32_t old) {
    std::copy_n(earlier.factors.row(old), factors.cols(), factors.row(index));
    taken[index] = 1;
  });
  return taken;
}

// Smaller ones would be stored as likes, and then trained on as zeros.
void check_magnitudes(RealSpan values) {
  for (std::int64_t event = 0; event < values.size(); ++event) {
    if (values[event] == 0 || std::abs(values[event]) >= std::numeric_limits<float>::min()) continue;
    throw std::invalid_argument("the value of event " + std::to_string(event) +
                                " is too near 0 for float32, which ends at 1.2e-38; rescale the values");
  }
}

void publish_side(Matrix&& factors, Buffer<std::int32_t>&& counts, ModelSide& side, Run& run) {
  run.for_ranges(factors.rows(), row_grain(factors), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t index = begin; index < end; ++index) {
      if (counts[index] == 0) std::fill_n(factors.row(index), factors.cols(), 0.0F);
    }
    if (!std::all_of(factors.row(begin), factors.row(end), [](float value) { return std::isfinite(value); })) {
      throw ErrorWith<DivergenceError>("training diverged: raise " + option("regularization"));
    }
  });
  side.biases = Buffer<float>(factors.rows());
  side.baseline_biases = Buffer<float>(factors.rows());
  side.factors = std::move(factors);
  side.counts = std::move(counts);
}

}  // namespace

Recommender fit_implicit(const Interactions& data, ImplicitMethod& method, const FitExtras& extras, Run& run) {
  if (extras.warm_start) check_warm_start(*extras.warm_start, data, method.settings());
  const TrainingData checked(data, run);
  check_magnitudes(data.events.values);
  if (checked.summary.highest <= 0) {
    throw std::invalid_argument("no value is above 0, so there is no like to learn from");
  }
  const auto n_events = static_cast<double>(checked.n_events());
  constexpr double kSortingBytes = 21;  // an event, which a split and the sorted events themselves stay within
  checked.require_room(method.bytes(checked.n_users, checked.n_items, n_events) + (kSortingBytes * n_events),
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
  std::optional<HeldOutLikes> given;
  if (extras.validation) given = HeldOutLikes::of_events(*extras.validation, events, seed, run);
  const bool open = !start.is_settled && method.needs_validation();
  if (auto split = open && !given ? hold_out(events, std::nullopt, {Split::kRandom, seed}, run) : std::nullopt) {
    events = {};  // so that only one copy is held while training
    method.settle({split->events, &split->future, model.history, run, *checkpoints});
    split.reset();
    events = sorted();
  } else if (!start.is_settled) {
    method.settle({events, open && given ? &*given : nullptr, model.history, run, *checkpoints});
  }
  checkpoints->end_search();

  const ImplicitTask task{events, given ? &*given : nullptr, model.history, run, *checkpoints};
  Factors factors = method.cold_start(task);
  WarmRows warm;
  // Only the final run starts warm: the earlier model may have seen the likes that a search holds out.
  if (start.warm_start) {
    const RecommenderState& earlier = RecommenderAccess::state(*start.warm_start);
    warm = {take_rows(earlier.users, model.users.ids, factors.users, run),
            take_rows(earlier.items, model.items.ids, factors.items, run)};
  }
  method.train(task, warm, factors);
  checkpoints->finish();

  publish_side(std::move(factors.users), row_sizes(events), model.users, run);
  publish_side(std::move(factors.items), total_column_sizes(events, run), model.items, run);
  model.events = std::move(events);
  model.timeline = checked.timeline(run);
  model.settings = method.settings();
  return RecommenderAccess::publish(std::move(model));
}

}  // namespace parlearn::detail
