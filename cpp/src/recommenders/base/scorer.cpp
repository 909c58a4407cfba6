#include "recommenders/base/scorer.hpp"

#include <stdexcept>

#include "recommenders/base/likes.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::detail {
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
    if (popularity_of(model.items, events.items[place]) > 0 && (model.predicts_ratings || events.values[place] > 0)) {
      return false;
    }
  }
  return true;
}

void Scorer::select_similar(const RecommenderState& /*model*/, const SimilarRequest& request, Run& /*run*/) const {
  throw std::invalid_argument(std::string("a model of kind \"") + kind().name + "\" has no measure of how alike " +
                              (request.axis == Axis::kItems ? "items" : "users") + " are; fit one with factors");
}

std::shared_ptr<const RecommenderState> Scorer::with_items(const RecommenderState& /*model*/,
                                                           const CatalogItems& /*items*/, Run& /*run*/) const {
  return nullptr;
}

}  // namespace parlearn::detail
