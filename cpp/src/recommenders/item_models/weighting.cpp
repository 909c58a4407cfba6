#include "recommenders/item_models/weighting.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/memory.hpp"
#include "events/times.hpp"

namespace parlearn::detail {
namespace {

// Values that reach beyond this many times their median are quantities, whatever their column is called.
constexpr double kWidestRatingScale = 5;

}  // namespace

EventWeighting::EventWeighting(const RecommenderState& model, const HalfLife& half_life, const TimeAxis& axis)
    : typical_like_(static_cast<float>(model.typical_like)),
      are_ratings_(!model.are_counts && model.highest <= kWidestRatingScale * model.typical_like),
      axis_(axis),
      decay_(half_life, axis) {}

// On Online Retail, Last.fm and MovieLens 100K, weights that grow with large values did worse than none, by up to a
// fifth. So only a rating below the median like counts for less.
float EventWeighting::of_value(float value) const {
  constexpr float kMinShare = 1e-4F;
  if (value == 0) return 0;
  const float share = are_ratings_ ? std::clamp(std::abs(value) / typical_like_, kMinShare, 1.0F) : 1;
  return std::copysign(std::sqrt(share), value);
}

Csr EventWeighting::training_matrix(const Csr& events, const std::optional<Timeline>& timeline, Run& run) const {
  require_memory((12.0 * static_cast<double>(events.size())) + (16.0 * events.rows), "the weighted events");
  Buffer<float> weights = pair_weights(events, timeline, has_times(axis_.kind) ? decay_ : Decay(), run);
  Buffer<std::int64_t> offsets(events.rows + std::int64_t{1});
  std::vector<double> squares(events.rows);
  for_each_row(events, run, [&](std::int32_t user) {
    for (std::int64_t place = events.offsets[user]; place < events.offsets[user + 1]; ++place) {
      weights[place] *= std::max(0.0F, of_value(events.values[place]));
      squares[user] += double{weights[place]} * weights[place];
      offsets[user + 1] += weights[place] > 0 ? 1 : 0;
    }
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  Csr likes(events.rows, events.cols, offsets[events.rows]);
  likes.offsets = std::move(offsets);
  const double scale =
      std::sqrt(static_cast<double>(likes.size()) / std::accumulate(squares.begin(), squares.end(), 0.0));
  for_each_row(events, run, [&](std::int32_t user) {
    std::int64_t to = likes.offsets[user];
    for (std::int64_t place = events.offsets[user]; place < events.offsets[user + 1]; ++place) {
      if (weights[place] <= 0) continue;
      likes.indices[to] = events.indices[place];
      likes.values[to++] = static_cast<float>(weights[place] * scale);
    }
  });
  return likes;
}

void EventWeighting::weigh(const UserQuery& query, Profile& profile) const {
  const Span<const std::int32_t> items = query.events.items;
  const History& history = query.history;
  const bool by_time = has_times(axis_.kind);
  const bool applies_decay = !decay_.is_none() && !history.items.empty() && (!by_time || !history.times.empty());
  profile.items = items;
  profile.weights.assign(items.size(), applies_decay ? 0 : 1);
  if (applies_decay) {
    const std::int64_t last = history.items.size() - 1;
    double now = by_time ? history.times[last] : 0;
    if (query.user != kUnknown) now = std::min(now, axis_.now);
    for (std::int64_t place = last; place >= 0; --place) {
      const std::int64_t pair = std::lower_bound(items.begin(), items.end(), history.items[place]) - items.begin();
      if (pair == items.size() || items[pair] != history.items[place] || profile.weights[pair] > 0) continue;
      if (history.value(place) <= 0 && query.events.values[pair] > 0) continue;  // a returned purchase
      profile.weights[pair] = decay_.at_age(by_time ? now - history.times[place] : static_cast<double>(last - place));
    }
  }
  for (std::int64_t pair = 0; pair < items.size(); ++pair) profile.weights[pair] *= of_value(query.events.values[pair]);
}

}  // namespace parlearn::detail
