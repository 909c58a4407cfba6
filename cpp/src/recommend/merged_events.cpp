#include "recommend/merged_events.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/event_checks.hpp"
#include "recommend/foreign_ids.hpp"
#include "recommend/scoring.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kMergeGrain = 1 << 16;
constexpr std::int64_t kNewPair = -1;

std::int64_t place_of(const Csr& events, std::int32_t user, std::int32_t item) {
  if (user >= events.rows) return kNewPair;
  const Span<const std::int32_t> row = row_indices(events, user);
  const std::int32_t* found = std::lower_bound(row.begin(), row.end(), item);
  return found != row.end() && *found == item ? found - events.indices.data() : kNewPair;
}

// Undoes the subtraction of the global bias. The ends of the range come back exactly, since predictions stop at them.
double original_value(const RecommenderState& model, float stored) {
  if (stored == static_cast<float>(model.lowest - model.global_bias)) return model.lowest;
  if (stored == static_cast<float>(model.highest - model.global_bias)) return model.highest;
  return stored + model.global_bias;
}

std::string show(const IdMap& ids, std::int32_t index) {
  return ids.is_text() ? '"' + std::string(ids.text(index)) + '"' : std::to_string(ids.integer(index));
}

}  // namespace

MergedEvents::MergedEvents(const RecommenderState& model, const Interactions& data, Duplicates duplicates, Run& run) {
  const Events& added = data.events;
  const EventSummary summary = check_events(added, data.user_ids.size(), data.item_ids.size(), Unknowns::kRefused, run);
  if (has_repeats(added, run)) throw std::invalid_argument("a pair occurs twice in the new events");
  Buffer<std::int32_t> user_at = model_indices(data.user_ids, std::max(summary.n_users, data.user_ids.size()),
                                               model.users.ids, "the new events' user", run);
  Buffer<std::int32_t> item_at = model_indices(data.item_ids, std::max(summary.n_items, data.item_ids.size()),
                                               model.items.ids, "the new events' item", run);
  user_ids_ = append_unknown(data.user_ids, model.users.ids, user_at);
  item_ids_ = append_unknown(data.item_ids, model.items.ids, item_at);

  Buffer<std::int64_t> places(added.users.size());
  run.for_ranges(places.size(), kMergeGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t event = begin; event < end; ++event) {
      places[event] = place_of(*model.events, user_at[added.users[event]], item_at[added.items[event]]);
    }
  });
  const std::int64_t size = model.n_events + std::count(places.begin(), places.end(), kNewPair);
  require_memory(16 * static_cast<double>(size), "merging the new events with the model's");
  users_ = Buffer<std::int32_t>(size);
  items_ = Buffer<std::int32_t>(size);
  values_ = Buffer<double>(size);
  copy_earlier(model, run);
  new_by_user_ = Buffer<std::int32_t>(user_ids_.size());
  new_by_item_ = Buffer<std::int32_t>(item_ids_.size());

  const bool are_clicks = added.values.empty() && !predicts_ratings(model.settings);
  const bool sums = duplicates == Duplicates::kSum || (duplicates == Duplicates::kAuto && are_clicks);
  std::int64_t next = model.n_events;
  for (std::int64_t event = 0; event < places.size(); ++event) {
    if (event % kMergeGrain == 0) run.check_interrupt();
    const std::int64_t place = places[event] == kNewPair ? next++ : places[event];
    users_[place] = user_at[added.users[event]];
    items_[place] = item_at[added.items[event]];
    values_[place] = (sums ? values_[place] : 0) + value_of(added, event);
    ++new_by_user_[users_[place]];
    ++new_by_item_[items_[place]];
    const auto pair = [&] {
      return "user " + show(user_ids_, users_[place]) + " and item " + show(item_ids_, items_[place]);
    };
    if (duplicates == Duplicates::kError && place < model.n_events) {
      throw std::invalid_argument("the model already has an event for " + pair());
    }
    if (std::abs(values_[place]) > kMaxValue)
      throw std::invalid_argument("the values of " + pair() + " sum to more than 1e30");
  }
}

void MergedEvents::copy_earlier(const RecommenderState& model, Run& run) {
  const Csr& events = *model.events;
  const std::vector<std::int32_t> cuts = balanced_row_cuts(events, kMergeGrain);
  run.for_each(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t part, int /*thread*/) {
    for (std::int32_t user = cuts[part]; user < cuts[part + 1]; ++user) {
      for (std::int64_t place = events.offsets[user]; place < events.offsets[user + 1]; ++place) {
        users_[place] = user;
        items_[place] = events.indices[place];
        values_[place] = original_value(model, events.values[place]);
      }
    }
  });
}

}  // namespace parlearn::detail
