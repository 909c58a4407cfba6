#pragma once
// A temporal validation split for measures of popularity: the latest tenth of a model's occurrences is held out. Unlike
// hold_out, it copies no event. The model must have its events, and times.
#include <cstdint>
#include <utility>
#include <vector>

#include "ranks/ranks.hpp"
#include "recommenders/base/test_data.hpp"

namespace parlearn::detail {

/// Collective: this rank's part of at most `most` evenly spaced ones among the values of all ranks.
template <class T>
std::vector<T> evenly_spaced(Span<const T> values, std::int64_t most, Ranks& ranks) {
  const RankRanges places = ranks.ranges(values.size());
  const std::int64_t stride = 1 + (places.total() / most);
  const std::int64_t first = (stride - (places.begin(ranks.rank()) % stride)) % stride;
  std::vector<T> sample;
  for (std::int64_t place = first; place < values.size(); place += stride) sample.push_back(values[place]);
  return sample;
}

/// Collective: an evenly spaced sample of all ranks' times, in ascending order.
std::vector<double> sample_of_times(const Timeline& timeline, Ranks& ranks, std::int64_t max_size = 1 << 16);

/// Those of the ascending times that come before the latest tenth. Empty if there are none, as when all are equal.
Span<const double> training_period(Span<const double> times);

/// Does the pair count towards the item's popularity?
bool is_liked(const RecommenderState& model, std::int32_t user, std::int32_t item);

/// Calls visit(item, time) for each like of a user, at its pair's latest time from `from` up to `until`, the latest
/// first. `last_user` is scratch with an entry for each item, which starts as kUnknown.
template <class Visit>
void for_latest_likes(const RecommenderState& model, std::int32_t user, double from, double until,
                      std::vector<std::int32_t>& last_user, const Visit& visit) {
  if (!model.timeline) return;
  const Timeline& timeline = *model.timeline;
  for (std::int64_t place = timeline.offsets[user + 1] - 1; place >= timeline.offsets[user]; --place) {
    const double time = timeline.times[place];
    const std::int32_t item = timeline.items[place];
    if (time < from) break;
    if (time <= until && std::exchange(last_user[item], user) != user && is_liked(model, user, item)) visit(item, time);
  }
}

/// An evenly spaced sample of the users who have a like after the time `cut`.
class ValidationUsers {
 public:
  /// Collective.
  ValidationUsers(const RecommenderState& model, double cut, bool exclude_seen, std::int64_t most, Run& run);

  std::vector<EvaluationUser> users;

 private:
  std::vector<std::vector<std::int32_t>> storage_;
};

}  // namespace parlearn::detail
