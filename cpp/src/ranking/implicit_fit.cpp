#include "ranking/implicit_fit.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>

#include "core/message.hpp"
#include "factor_models/warm_start.hpp"
#include "parlearn/errors.hpp"
#include "recommend/fit_inputs.hpp"

namespace parlearn::detail {
namespace {

std::vector<std::uint8_t> take_rows(const EarlierSide& earlier, const IdMap& ids, Matrix& factors, Run& run) {
  std::vector<std::uint8_t> taken(ids.size());
  for_shared_rows(earlier, ids, run, [&](std::int32_t index, std::int32_t old) {
    std::copy_n(earlier.factors.row(old), factors.cols(), factors.row(index));
    taken[index] = 1;
  });
  return taken;
}

FactorSide publish_side(Matrix&& factors, Span<const std::int32_t> counts, Run& run) {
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

}  // namespace

RecommenderState fit_implicit(const Interactions& data, ImplicitMethod& method, const FitExtras& extras, Run& run) {
  if (extras.warm_start) check_warm_start(*extras.warm_start, data, method.settings());
  const TrainingData checked(data, run);
  checked.check_likes();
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
    warm = {take_rows(earlier_side(*start.warm_start, Axis::kUsers), model.users.ids, factors.users, run),
            take_rows(earlier_side(*start.warm_start, Axis::kItems), model.items.ids, factors.items, run)};
  }
  method.train(task, warm, factors);
  checkpoints->finish({});

  TrainingData::adopt_events(model, std::move(events), run);
  model.timeline = checked.timeline(run);
  model.scorer = method.scorer({publish_side(std::move(factors.users), model.users.counts, run),
                                publish_side(std::move(factors.items), model.items.counts, run)});
  return model;
}

}  // namespace parlearn::detail
