#include "recommend/scorer.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/serial_run.hpp"
#include "recommend/likes.hpp"
#include "recommend/pair_scores.hpp"
#include "recommend/state.hpp"

namespace parlearn::detail {
namespace {

// A query as a history of its own, without the occurrences of one item.
class QueryWithout {
 public:
  QueryWithout(const UserQuery& query, std::int32_t left_out) {
    for (std::int64_t place = 0; place < query.events.items.size(); ++place) {
      if (query.events.items[place] == left_out) continue;
      event_items_.push_back(query.events.items[place]);
      event_values_.push_back(query.events.values[place]);
    }
    const History& history = query.history;
    for (std::int64_t place = 0; place < history.items.size(); ++place) {
      if (history.items[place] == left_out) continue;
      items_.push_back(history.items[place]);
      values_.push_back(history.value(place));
      if (!history.times.empty()) times_.push_back(history.times[place]);
    }
  }

  [[nodiscard]] UserQuery view() const { return {kUnknown, {event_items_, event_values_}, {items_, values_, times_}}; }

 private:
  std::vector<std::int32_t> event_items_;
  std::vector<float> event_values_;
  std::vector<std::int32_t> items_;
  std::vector<float> values_;
  std::vector<double> times_;
};

void explain_by_leaving_out(const Scorer& scorer, const RecommenderState& model, const UserQuery& query,
                            Span<const std::int32_t> items, Explanation* explanations, Run& run) {
  const auto scores_without = [&](std::int32_t left_out) {
    const QueryWithout rest(query, left_out);
    const std::vector<std::int64_t> offsets{0, items.size()};
    std::vector<double> scores(items.size());
    score_pairs(scorer, model, {{1, [&](std::int64_t /*index*/) { return rest.view(); }}, offsets, items}, scores, run);
    return scores;
  };
  std::fill_n(explanations, items.size(), Explanation{});
  std::vector<double> lowest = scores_without(kUnknown);
  for (const std::int32_t left_out : query.events.items) {
    const std::vector<double> scores = scores_without(left_out);
    for (std::int64_t place = 0; place < items.size(); ++place) {
      if (scores[place] >= lowest[place]) continue;
      lowest[place] = scores[place];
      explanations[place].because = left_out;
    }
  }
}

}  // namespace

UserQuery known_user(const RecommenderState& model, std::int32_t user) {
  return user == kUnknown || !model.events ? UserQuery{user} : user_of(*model.events, model.timeline, user);
}

UserQuery user_of(const Csr& events, const std::optional<Timeline>& occurrences, std::int32_t user) {
  UserQuery query{user};
  query.events = {row_indices(events, user), {events.values.data() + events.offsets[user], events.row_size(user)}};
  if (!occurrences) return query;
  const Timeline& timeline = *occurrences;
  const std::int64_t first = timeline.offsets[user];
  const std::int64_t size = timeline.offsets[user + 1] - first;
  query.history.items = {timeline.items.data() + first, size};
  if (!timeline.values.empty()) query.history.values = {timeline.values.data() + first, size};
  if (!timeline.times.empty()) query.history.times = {timeline.times.data() + first, size};
  return query;
}

bool Candidates::allows(std::int32_t item) const {
  return (among == nullptr || among->has(item)) && !contains(excluded, item);
}

bool Scorer::is_cold(const RecommenderState& model, const UserQuery& query) const {
  if (query.user != kUnknown) return detail::is_cold(model, query.user);
  const EventRow& events = query.events;
  for (std::int64_t place = 0; place < events.items.size(); ++place) {
    if (popularity_of(model.items, events.items[place]) > 0 && (model.of_ratings || events.values[place] > 0)) {
      return false;
    }
  }
  return true;
}

void Scorer::select_similar(const RecommenderState& /*model*/, const SimilarRequest& request, Run& /*run*/) const {
  throw std::invalid_argument(std::string("a model of kind \"") + kind().name + "\" has no measure of how alike " +
                              (request.axis == Axis::kItems ? "items" : "users") + " are; fit one with factors");
}

void Scorer::explain(const RecommenderState& model, const PairRequest& request, Span<Explanation> explanations,
                     Run& run) const {
  run.for_each(request.queries.size, [&](std::int64_t index, int thread) {
    const std::int64_t first = request.offsets[index];
    SerialRun serial(run, thread);
    explain_by_leaving_out(*this, model, request.queries.at(index),
                           {request.items.data() + first, request.offsets[index + 1] - first},
                           explanations.data() + first, serial.run());
  });
}

}  // namespace parlearn::detail
