#include "recommenders/base/temporal_validation.hpp"

#include <algorithm>

#include "recommenders/base/sort_distinct.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kValidationDivisor = 10;

// The result views `masked` and `relevant`.
EvaluationUser split_user(const RecommenderState& model, std::int32_t user, double cut, bool exclude_seen,
                          std::vector<std::int32_t>& masked, std::vector<std::int32_t>& relevant) {
  const History history = known_user(model, user).history;
  for (std::int64_t place = 0; place < history.items.size(); ++place) {
    const std::int32_t item = history.items[place];
    if (history.times[place] <= cut) {
      if (exclude_seen) masked.push_back(item);
    } else if (is_liked(model, user, item)) {
      relevant.push_back(item);
    }
  }
  sort_distinct(masked);
  sort_distinct(relevant);
  const auto is_masked = [&](std::int32_t item) { return contains(masked, item); };
  relevant.erase(std::remove_if(relevant.begin(), relevant.end(), is_masked), relevant.end());
  return {user, user, false, masked, relevant};
}

}  // namespace

std::vector<double> sample_of_times(const Timeline& timeline, Ranks& ranks, std::int64_t max_size) {
  std::vector<double> times = ranks.allgatherv<double>(evenly_spaced<double>(timeline.times, max_size, ranks));
  std::sort(times.begin(), times.end());
  return times;
}

Span<const double> training_period(Span<const double> times) {
  if (times.empty()) return {};
  const double future = times[times.size() - 1 - (times.size() / kValidationDivisor)];
  return {times.data(), std::lower_bound(times.begin(), times.end(), future) - times.begin()};
}

bool is_liked(const RecommenderState& model, std::int32_t user, std::int32_t item) {
  if (model.items.likes.empty()) return true;
  const EventRow events = known_user(model, user).events;
  const std::int64_t pair = std::lower_bound(events.items.begin(), events.items.end(), item) - events.items.begin();
  return pair < events.items.size() && events.values[pair] > 0;
}

ValidationUsers::ValidationUsers(const RecommenderState& model, double cut, bool exclude_seen, std::int64_t most,
                                 Run& run) {
  std::vector<std::int32_t> active;
  for (std::int32_t user = 0; user < model.users.counts.size(); ++user) {
    const Span<const double> times = known_user(model, user).history.times;
    if (!times.empty() && times[times.size() - 1] > cut) active.push_back(user);
  }
  const std::vector<std::int32_t> sample = evenly_spaced<std::int32_t>(active, most, run.ranks());
  storage_.resize(2 * sample.size());
  users.resize(sample.size());
  run.for_ranges(
      static_cast<std::int64_t>(sample.size()), 64, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
        for (std::int64_t index = begin; index < end; ++index) {
          users[index] =
              split_user(model, sample[index], cut, exclude_seen, storage_[2 * index], storage_[(2 * index) + 1]);
        }
      });
  const auto has_none = [](const EvaluationUser& user) { return user.relevant.empty(); };
  users.erase(std::remove_if(users.begin(), users.end(), has_none), users.end());
}

}  // namespace parlearn::detail
