#include "recommenders/base/fit_inputs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "events/csr.hpp"
#include "events/times.hpp"
#include "recommenders/base/likes.hpp"
#include "recommenders/base/trend.hpp"
#include "support/message.hpp"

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

void TrainingData::require_fit_memory(double bytes, std::int64_t n_factors) const {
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

void TrainingData::set_events(RecommenderState& model, Csr&& events, Run& run) {
  model.users.counts = row_sizes(events);
  model.items.counts = total_column_sizes(events, run);
  model.events = std::move(events);
  set_like_statistics(model, run.ranks());
}

RecommenderState TrainingData::ranking_state(Run& run) const {
  RecommenderState model;
  describe(model);
  set_events(model, sort_into_rows(source.events, n_users, n_items, 0, run), run);
  model.timeline = timeline(run);
  return model;
}

void TrainingData::check_likes() const {
  // Smaller ones would be stored as likes, and then trained on as zeros.
  const RealSpan values = source.events.values;
  for (std::int64_t event = 0; event < values.size(); ++event) {
    if (values[event] == 0 || std::abs(values[event]) >= std::numeric_limits<float>::min()) continue;
    throw std::invalid_argument("the value of event " + std::to_string(event) +
                                " is too near 0 for float32, which ends at 1.2e-38; rescale the values");
  }
  if (summary.highest <= 0) throw std::invalid_argument("no value is above 0, so there is no like to learn from");
}

RecommenderState checked_ranking_state(const Interactions& data, Run& run) {
  const TrainingData checked(data, run);
  checked.check_likes();
  constexpr double kSortingBytes = 21;
  require_memory((kSortingBytes * static_cast<double>(checked.n_events())) +
                     (Timeline::kBytesEach * static_cast<double>(data.occurrences.events.users.size())),
                 "sorting " + std::to_string(checked.n_events()) + " events");
  return checked.ranking_state(run);
}

Recommender finish_fit(RecommenderState&& model, Run& run) {
  if (!model.trend) model.trend = choose_trend(model, run);
  model.popular_items = {};  // the fit may have cached them before there was a trend
  return RecommenderAccess::publish(std::move(model));
}

}  // namespace parlearn::detail
