#include "recommend/fit_inputs.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/message.hpp"
#include "core/times.hpp"
#include "recommend/scoring.hpp"
#include "recommend/wide_dot.hpp"

namespace parlearn::detail {

TrainingData::TrainingData(const Interactions& data, Run& run)
    : source(data),
      summary(check_shared_events(data.events, data.user_ids.size(), data.item_ids.size(), Unknowns::kRefused, run)),
      n_users(std::max(summary.n_users, data.user_ids.size())),
      n_items(std::max(summary.n_items, data.item_ids.size())) {
  if (data.occurrences.times.kind == TimeKind::kNone) return;
  check_shared_events(data.occurrences.events, n_users, n_items, Unknowns::kRefused, run);
  check_times(data.occurrences);
}

std::optional<Timeline> TrainingData::timeline(Run& run) const {
  if (source.occurrences.times.kind == TimeKind::kNone) return std::nullopt;
  return make_timeline(source.occurrences, n_users, run);
}

void TrainingData::require_room(double bytes, std::int64_t n_factors) const {
  const auto n_occurrences = static_cast<double>(source.occurrences.events.users.size());
  require_memory(bytes + (Timeline::kBytesEach * n_occurrences),
                 "fitting " + std::to_string(n_events()) + " events of " + std::to_string(n_users) + " users and " +
                     std::to_string(n_items) + " items with " + option("n_factors", std::to_string(n_factors)));
}

void TrainingData::check_validation(const Events& validation, Run& run) const {
  try {
    check_shared_events(validation, n_users, n_items, Unknowns::kAllowed, run);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(std::string("in the validation data, ") + error.what());
  }
}

void TrainingData::describe(RecommenderState& model) const {
  model.users.ids = source.user_ids.size() == n_users ? source.user_ids : IdMap::range(n_users);
  model.items.ids = source.item_ids.size() == n_items ? source.item_ids : IdMap::range(n_items);
  model.mean = summary.mean;
  model.lowest = summary.lowest;
  model.highest = summary.highest;
  model.n_events = summary.n_events;
  model.are_counts = source.are_counts;
}

void check_warm_start(const Recommender& earlier, const Interactions& data, const ModelSettings& settings) {
  const std::optional<UserShare>& share = RecommenderAccess::state(earlier).share;
  if (share && !share->gathered) {
    share->refuse("warm_start", "fit on the same ranks, or save the model on all of them and load the file");
  }
  if (RecommenderAccess::state(earlier).settings.index() != settings.index()) {
    throw std::invalid_argument("warm_start needs an earlier model of the same kind");
  }
  if (earlier.item_factors().cols() != n_factors_of(settings)) {
    throw std::invalid_argument("warm_start needs the earlier model's n_factors, " +
                                std::to_string(earlier.item_factors().cols()) + "; got " +
                                std::to_string(n_factors_of(settings)));
  }
  if (earlier.user_ids().is_text() != data.user_ids.is_text() ||
      earlier.item_ids().is_text() != data.item_ids.is_text()) {
    throw std::invalid_argument(
        "warm_start needs ids of the earlier model's types, but one has text where the other has integers");
  }
}

void for_shared_rows(const ModelSide& earlier, const IdMap& ids, Run& run,
                     const std::function<void(std::int32_t, std::int32_t)>& take) {
  const std::int64_t grain = rows_per_task(earlier.factors.cols());
  run.for_ranges(ids.size(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (auto index = static_cast<std::int32_t>(begin); index < end; ++index) {
      const std::int32_t old = ids.is_text() ? earlier.ids.find(ids.text(index)) : earlier.ids.find(ids.integer(index));
      if (is_trained(earlier, old)) take(index, old);
    }
  });
}

}  // namespace parlearn::detail
