#include "recommenders/base/merged_events.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

#include "events/csr.hpp"
#include "events/event_checks.hpp"
#include "events/merged_pairs.hpp"
#include "events/times.hpp"
#include "recommenders/base/id_translation.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kMergeGrain = 1 << 16;
constexpr std::int64_t kUserGrain = 1 << 10;
constexpr std::int64_t kNewPair = -1;
constexpr double kSuperseded = -std::numeric_limits<double>::infinity();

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

bool sums_duplicates(const RecommenderState& model, const Interactions& data, Duplicates duplicates) {
  if (duplicates == Duplicates::kMean) throw std::invalid_argument("partial_fit cannot average duplicates");
  if (duplicates != Duplicates::kAuto) return duplicates == Duplicates::kSum;
  const bool are_clicks = (has_occurrences(data) ? data.occurrences.events : data.events).values.empty();
  return model.are_counts || (!model.predicts_ratings && (data.are_counts || are_clicks));
}

bool both_have_times(const RecommenderState& model, const Interactions& data) {
  return model.timeline && has_times(model.timeline->kind) && has_times(data.occurrences.times.kind);
}

void check_new_occurrences(const RecommenderState& model, const Interactions& data, std::int32_t n_users,
                           std::int32_t n_items, Run& run) {
  if (!has_occurrences(data)) return;
  check_events(data.occurrences.events, n_users, n_items, Unknowns::kRefused, run);
  check_times(data.occurrences);
  const TimeKind kind = data.occurrences.times.kind;
  if (model.timeline && both_have_times(model, data) && kind != model.timeline->kind) {
    throw std::invalid_argument(std::string("the new times are ") +
                                (kind == TimeKind::kDates ? "dates, but the model's are plain numbers"
                                                          : "plain numbers, but the model's are dates") +
                                "; convert them, or leave them out");
  }
}

}  // namespace

MergedEvents::MergedEvents(const RecommenderState& model, const Interactions& data, Duplicates duplicates, Run& run)
    : model_(model) {
  const bool sums = sums_duplicates(model, data, duplicates);
  const Events& added = data.events;
  const EventSummary summary = check_events(added, data.user_ids.size(), data.item_ids.size(), Unknowns::kRefused, run);
  if (has_repeats(added, run)) throw std::invalid_argument("a pair occurs twice in the new events");
  const std::int32_t n_users = std::max(summary.n_users, data.user_ids.size());
  const std::int32_t n_items = std::max(summary.n_items, data.item_ids.size());
  check_new_occurrences(model, data, n_users, n_items, run);
  model_user_of_ = model_indices(data.user_ids, n_users, model.users.ids, "the new events' user", run);
  model_item_of_ = model_indices(data.item_ids, n_items, model.items.ids, "the new events' item", run);
  user_ids_ = append_unknown(data.user_ids, model.users.ids, model_user_of_);
  item_ids_ = append_unknown(data.item_ids, model.items.ids, model_item_of_);

  Buffer<std::int64_t> places(added.users.size());
  run.for_ranges(places.size(), kMergeGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t event = begin; event < end; ++event) places[event] = earlier_place(added, event);
  });
  const std::int64_t size = model.n_events + std::count(places.begin(), places.end(), kNewPair);
  require_memory((model.timeline ? 25 : 16) * static_cast<double>(size), "merging the new events with the model's");
  users_ = Buffer<std::int32_t>(size);
  items_ = Buffer<std::int32_t>(size);
  values_ = Buffer<double>(size);
  copy_earlier(run);
  new_by_user_ = Buffer<std::int32_t>(user_ids_.size());
  new_by_item_ = Buffer<std::int32_t>(item_ids_.size());

  std::int64_t next = model.n_events;
  for (std::int64_t event = 0; event < places.size(); ++event) {
    if (event % kMergeGrain == 0) run.check_interrupt();
    if (places[event] == kNewPair) places[event] = next++;
    const std::int64_t place = places[event];
    users_[place] = model_user_of_[added.users[event]];
    items_[place] = model_item_of_[added.items[event]];
    ++new_by_user_[users_[place]];
    ++new_by_item_[items_[place]];
    if (duplicates == Duplicates::kError && place < model.n_events) {
      throw std::invalid_argument("the model already has an event for " + show_pair_at(place));
    }
  }
  if (sums) {
    add_up(data, places, run);
  } else {
    keep_latest(data, places, run);
  }
  if (model.timeline) extend_timeline(*model.timeline, data, run);
}

Interactions MergedEvents::view() const {
  const Times times{model_.timeline ? model_.timeline->kind : TimeKind::kNone, {}, row_times_};
  return {{users_, items_, values_},
          user_ids_,
          item_ids_,
          {{row_users_, row_items_, row_values_}, times},
          model_.are_counts};
}

std::int64_t MergedEvents::earlier_place(const Events& rows, std::int64_t row) const {
  return place_of(*model_.events, model_user_of_[rows.users[row]], model_item_of_[rows.items[row]]);
}

std::string MergedEvents::show_pair_at(std::int64_t place) const {
  return show_pair(user_ids_, users_[place], item_ids_, items_[place]);
}

template <class Visit>
void MergedEvents::for_earlier_occurrences(Run& run, const Visit& visit) const {
  const Timeline& timeline = *model_.timeline;
  run.for_ranges(timeline.rows(), kUserGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (auto user = static_cast<std::int32_t>(begin); user < end; ++user) {
      if (new_by_user_[user] == 0) continue;
      for (std::int64_t at = timeline.offsets[user]; at < timeline.offsets[user + 1]; ++at) {
        const std::int64_t place = place_of(*model_.events, user, timeline.items[at]);
        if (place != kNewPair) visit(place, at);
      }
    }
  });
}

// Adds the new values to the earlier ones. A stored total of counts was clipped at 0, so the true total, which may be
// negative after returned purchases, is recovered from the occurrences.
void MergedEvents::add_up(const Interactions& data, Span<const std::int64_t> places, Run& run) {
  const std::int64_t n_earlier = model_.n_events;
  if (model_.are_counts && model_.timeline) {
    const Timeline& timeline = *model_.timeline;
    Buffer<double> totals(n_earlier);
    for_earlier_occurrences(run, [&](std::int64_t place, std::int64_t at) { totals[place] += timeline.value(at); });
    for (const std::int64_t place : places) {
      if (place < n_earlier && values_[place] == 0) values_[place] = std::min(totals[place], 0.0);
    }
  }
  const Events rows = data.are_counts ? data.occurrences.events : Events{};
  for (std::int64_t row = 0; row < rows.users.size(); ++row) {
    const std::int64_t place = earlier_place(rows, row);
    if (place != kNewPair) values_[place] += value_of(rows, row);
  }
  for (std::int64_t event = 0; event < places.size(); ++event) {
    double& total = values_[places[event]];
    if (rows.users.empty() || places[event] >= n_earlier) total += value_of(data.events, event);
    if (model_.are_counts || data.are_counts) clip_negative_counts({&total, 1});
    if (std::abs(total) > kMaxValue) {
      throw std::invalid_argument("the values of " + show_pair_at(places[event]) + " sum to more than 1e30");
    }
  }
}

void MergedEvents::keep_latest(const Interactions& data, Span<const std::int64_t> places, Run& run) {
  Buffer<double> latest;  // each earlier pair's latest time, or kSuperseded once a new row is as late
  if (model_.timeline && both_have_times(model_, data)) {
    const Timeline& timeline = *model_.timeline;
    latest = Buffer<double>(model_.n_events);
    for_earlier_occurrences(run, [&](std::int64_t place, std::int64_t at) { latest[place] = timeline.times[at]; });
    const Occurrences& rows = data.occurrences;
    for (std::int64_t row = 0; row < rows.events.users.size(); ++row) {
      const std::int64_t place = earlier_place(rows.events, row);
      if (place != kNewPair && time_of(rows.times, row) >= latest[place]) latest[place] = kSuperseded;
    }
  }
  for (std::int64_t event = 0; event < places.size(); ++event) {
    const std::int64_t place = places[event];
    if (place >= latest.size() || latest[place] == kSuperseded) values_[place] = value_of(data.events, event);
  }
}

void MergedEvents::extend_timeline(const Timeline& earlier, const Interactions& data, Run& run) {
  Occurrences rows = has_occurrences(data) ? data.occurrences : Occurrences{data.events};
  if (rows.times.kind == TimeKind::kNone) rows.times.kind = TimeKind::kOrder;
  const std::int64_t size = earlier.size() + rows.events.users.size();
  require_memory(20 * static_cast<double>(size), "adding the new occurrences to the model's");
  const Timeline added = make_timeline(rows, static_cast<std::int32_t>(model_user_of_.size()), run);
  row_users_ = Buffer<std::int32_t>(size);
  row_items_ = Buffer<std::int32_t>(size);
  row_values_ = Buffer<float>(size);
  row_times_ = Buffer<double>(has_times(earlier.kind) ? size : 0);
  const bool lacks_times = !earlier.times.empty() && added.times.empty();
  const double now = lacks_times ? *std::max_element(earlier.times.begin(), earlier.times.end()) : 0;
  const auto append = [&](const Timeline& timeline, bool is_new) {
    const std::int64_t first = is_new ? earlier.size() : 0;
    run.for_ranges(timeline.rows(), kUserGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (auto user = static_cast<std::int32_t>(begin); user < end; ++user) {
        for (std::int64_t at = timeline.offsets[user]; at < timeline.offsets[user + 1]; ++at) {
          row_users_[first + at] = is_new ? model_user_of_[user] : user;
          row_items_[first + at] = is_new ? model_item_of_[timeline.items[at]] : timeline.items[at];
          row_values_[first + at] = timeline.value(at);
          if (!row_times_.empty()) row_times_[first + at] = timeline.times.empty() ? now : timeline.times[at];
        }
      }
    });
  };
  append(earlier, false);
  append(added, true);
}

void MergedEvents::copy_earlier(Run& run) {
  const Csr& events = *model_.events;
  const std::vector<std::int32_t> cuts = balanced_row_cuts(events, kMergeGrain);
  run.for_each(static_cast<std::int64_t>(cuts.size()) - 1, [&](std::int64_t part, int /*thread*/) {
    for (std::int32_t user = cuts[part]; user < cuts[part + 1]; ++user) {
      for (std::int64_t place = events.offsets[user]; place < events.offsets[user + 1]; ++place) {
        users_[place] = user;
        items_[place] = events.indices[place];
        values_[place] = original_value(model_, events.values[place]);
      }
    }
  });
}

}  // namespace parlearn::detail
