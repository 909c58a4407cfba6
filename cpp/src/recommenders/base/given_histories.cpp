#include "recommenders/base/given_histories.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "events/event_checks.hpp"
#include "events/times.hpp"
#include "recommenders/base/argument_checks.hpp"
#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/base/id_translation.hpp"
#include "recommenders/base/likes.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kHistoryGrain = 1 << 10;
constexpr double kBytesPerOccurrence = 24;

void check_histories(const IdMap& item_ids, const Histories& histories) {
  const auto& [offsets, items, values] = histories;
  check_offsets(offsets, items.size(), "the histories'");
  if (!values.empty()) check_same_length(items.size(), values.size(), "items and values");
  check_indices(items, item_ids, "items");
  for (std::int64_t place = 0; place < values.size(); ++place) {
    if (std::abs(values[place]) <= kMaxValue) continue;
    std::ostringstream message;
    message << "values[" << place << "] is " << values[place] << "; values must be finite and within +-" << kMaxValue;
    throw std::invalid_argument(message.str());
  }
}

// What an event holds for an item that occurs `count` times with no value.
float implicit_value(const RecommenderState& model, double count) {
  return static_cast<float>(model.predicts_ratings ? model.highest - model.global_bias : count * model.typical_like);
}

// Training treats a one-star rating as a weak like, since it still shows what a user picks. In a given history, a low
// rating should not attract similar items, so it only marks the item as seen.
float given_value(const RecommenderState& model, double value) {
  const bool is_low_rating =
      !model.predicts_ratings && value > 0 && value < low_value_threshold(model) && are_ratings(model);
  return is_low_rating ? 0 : static_cast<float>(value);
}

}  // namespace

GivenHistories::GivenHistories(const RecommenderState& model, const IdMap& items, const Histories& histories, Run& run)
    : n_scored_(model.items.ids.size()) {
  check_histories(items, histories);
  require_memory(kBytesPerOccurrence * static_cast<double>(histories.items.size()), "the histories");
  for (Rows* rows : {&events_, &occurrences_}) {
    rows->offsets.assign(histories.offsets.begin(), histories.offsets.end() - 1);
    rows->ends = rows->offsets;
    rows->items.resize(histories.items.size());
  }
  events_.values.resize(histories.items.size());
  occurrences_.values.resize(histories.values.size());
  run.for_ranges(histories.offsets.size() - 1, kHistoryGrain,
                 [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                   std::vector<std::int64_t> places;
                   for (std::int64_t row = begin; row < end; ++row) merge_row(model, histories, row, places);
                 });
}

void GivenHistories::merge_row(const RecommenderState& model, const Histories& histories, std::int64_t row,
                               std::vector<std::int64_t>& places) {
  const Span<const std::int32_t> items = histories.items;
  const RealSpan values = histories.values;
  places.clear();
  for (std::int64_t place = histories.offsets[row]; place < histories.offsets[row + 1]; ++place) {
    if (items[place] == kUnknown) continue;
    places.push_back(place);
    if (items[place] >= n_scored_) continue;
    if (!values.empty()) occurrences_.values[occurrences_.ends[row]] = given_value(model, values[place]);
    occurrences_.items[occurrences_.ends[row]++] = items[place];
  }
  std::sort(places.begin(), places.end(), [&](std::int64_t left, std::int64_t right) {
    return std::pair(items[left], left) < std::pair(items[right], right);
  });
  double count = 0;
  for (std::size_t at = 0; at < places.size(); ++at) {
    const std::int64_t place = places[at];
    ++count;
    if (at + 1 < places.size() && items[places[at + 1]] == items[place]) continue;
    events_.values[events_.ends[row]] =
        values.empty() ? implicit_value(model, count) : given_value(model, values[place] - model.global_bias);
    events_.items[events_.ends[row]++] = items[place];
    count = 0;
  }
}

GivenHistories::GivenHistories(const RecommenderState& model, const IdMap& items, const Interactions& data, Run& run)
    : n_scored_(model.items.ids.size()) {
  const TrainingData checked(data, run);
  const std::int64_t size = std::max(data.events.users.size(), data.occurrences.events.users.size());
  require_memory(2 * kBytesPerOccurrence * static_cast<double>(size), "the histories");
  const Buffer<std::int32_t> model_item_of =
      model_indices(data.item_ids, checked.n_items, items, "the histories' item", run);
  read_events(model, data, checked.n_users, model_item_of, run);
  if (const std::optional<Timeline> timeline = checked.timeline(run))
    read_timeline(model, *timeline, model_item_of, run);
}

void GivenHistories::read_events(const RecommenderState& model, const Interactions& data, std::int32_t n_users,
                                 Span<const std::int32_t> model_item_of, Run& run) {
  const bool lack_values = (has_occurrences(data) ? data.occurrences.events : data.events).values.empty();
  const Csr given = sort_into_rows(data.events, n_users, static_cast<std::int32_t>(model_item_of.size()),
                                   lack_values ? 0 : model.global_bias, run);
  events_.offsets.assign(given.offsets.begin(), given.offsets.end() - 1);
  events_.ends = events_.offsets;
  events_.items.resize(given.size());
  events_.values.resize(given.size());
  run.for_ranges(n_users, kHistoryGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::vector<std::pair<std::int32_t, float>> events;
    for (std::int64_t row = begin; row < end; ++row) {
      events.clear();
      for (std::int64_t place = given.offsets[row]; place < given.offsets[row + 1]; ++place) {
        const std::int32_t item = model_item_of[given.indices[place]];
        if (item != kUnknown) events.emplace_back(item, given.values[place]);
      }
      std::sort(events.begin(), events.end());
      for (const auto& [item, value] : events) {
        events_.values[events_.ends[row]] = lack_values ? implicit_value(model, value) : given_value(model, value);
        events_.items[events_.ends[row]++] = item;
      }
    }
  });
}

void GivenHistories::read_timeline(const RecommenderState& model, const Timeline& timeline,
                                   Span<const std::int32_t> model_item_of, Run& run) {
  // Times of another kind than the model's only give the order.
  const bool keeps_times = !model.timeline || model.timeline->kind == timeline.kind;
  Rows& rows = occurrences_;
  rows.offsets.assign(timeline.offsets.begin(), timeline.offsets.end() - 1);
  rows.ends = rows.offsets;
  rows.items.resize(timeline.size());
  rows.values.resize(timeline.values.size());
  rows.times.resize(keeps_times ? timeline.times.size() : 0);
  run.for_ranges(timeline.rows(), kHistoryGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t place = timeline.offsets[row]; place < timeline.offsets[row + 1]; ++place) {
        if (model_item_of[timeline.items[place]] == kUnknown || model_item_of[timeline.items[place]] >= n_scored_)
          continue;
        const std::int64_t to = rows.ends[row]++;
        rows.items[to] = model_item_of[timeline.items[place]];
        if (!rows.values.empty()) rows.values[to] = given_value(model, timeline.values[place]);
        if (!rows.times.empty()) rows.times[to] = timeline.times[place];
      }
    }
  });
}

QueryBatch GivenHistories::queries() const {
  return {static_cast<std::int64_t>(events_.offsets.size()), [this](std::int64_t row) {
            const auto part = [row](const Rows& rows, const auto& column) {
              using View = Span<const typename std::decay_t<decltype(column)>::value_type>;
              return column.empty() ? View()
                                    : View(column.data() + rows.offsets[row], rows.ends[row] - rows.offsets[row]);
            };
            const Rows& seen = occurrences_;
            const Span<const std::int32_t> items = part(events_, events_.items);
            const std::int64_t size = std::lower_bound(items.begin(), items.end(), n_scored_) - items.begin();
            return UserQuery{kUnknown,
                             {{items.data(), size}, {part(events_, events_.values).data(), size}},
                             {part(seen, seen.items), part(seen, seen.values), part(seen, seen.times)},
                             {items.data() + size, items.size() - size}};
          }};
}

}  // namespace parlearn::detail
