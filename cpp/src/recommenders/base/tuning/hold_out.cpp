#include "recommenders/base/tuning/hold_out.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>

#include "events/event_checks.hpp"
#include "events/times.hpp"
#include "ranks/ranks.hpp"
#include "recommenders/base/ranking_metrics.hpp"
#include "recommenders/base/sort_distinct.hpp"
#include "recommenders/base/time_splits.hpp"
#include "recommenders/base/user_means.hpp"
#include "support/message.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

// The fractions that are held out: of all occurrences under kTime, and of a user's likes under kRandom.
constexpr double kTimeShare = 0.1;
constexpr double kRandomShare = 0.2;
constexpr std::int64_t kMinHeldOutLikes = 100;
// The fewest validation users for which kAuto accepts a split by time. These thresholds are round figures, not tuned.
constexpr std::int64_t kMinValidationUsers = 200;
// The least fraction of the users active after the cut who were also active before it. With fewer, as in a log of
// sessions, those who return are not typical of the users to be served.
constexpr double kMinReturningShare = 0.1;

using Items = std::vector<std::int32_t>;

// Two settings are compared on the same users, and this many tell their NDCG apart to about 1%.
std::int64_t validation_sample_size(std::int32_t n_items) {
  constexpr double kMaxScores = 4e8;
  return static_cast<std::int64_t>(std::clamp(kMaxScores / n_items, 3000.0, 10000.0));
}

// The pair's place among the events, or -1.
std::int64_t place_of(const Csr& events, std::int32_t user, std::int32_t item) {
  const std::int32_t* end = events.indices.data() + events.offsets[user + 1];
  const std::int32_t* pair = std::lower_bound(events.indices.data() + events.offsets[user], end, item);
  return pair != end && *pair == item ? pair - events.indices.data() : -1;
}

// The first `most` users in a random order of all ranks' users, passing over those with nothing held out.
// future_of(user, the user's number among all ranks') gives a HeldOutUser.
template <class FutureOf>
HeldOutLikes sample_users(const Csr& events, std::int64_t most, std::uint64_t seed, Ranks& ranks,
                          const FutureOf& future_of) {
  const RankRanges users = ranks.ranges(events.rows);
  const Items order = Random(seed, Stream::kHoldOut).permutation(static_cast<std::int32_t>(users.total()));
  HeldOutLikes sample{events.cols};
  std::vector<std::int64_t> positions;
  for (std::int64_t position = 0; position < users.total() && static_cast<std::int64_t>(positions.size()) < most;
       ++position) {
    const auto user = static_cast<std::int32_t>(order[position] - users.begin(ranks.rank()));
    if (user < 0 || user >= events.rows) continue;
    HeldOutUser future = future_of(user, order[position]);
    if (future.likes.empty()) continue;
    positions.push_back(position);
    sample.users.push_back(std::move(future));
  }
  std::vector<std::int64_t> all_positions = ranks.allgatherv<std::int64_t>(positions);
  if (static_cast<std::int64_t>(all_positions.size()) > most) {
    std::nth_element(all_positions.begin(), all_positions.begin() + most, all_positions.end());
    sample.users.resize(std::lower_bound(positions.begin(), positions.end(), all_positions[most]) - positions.begin());
  }
  return sample;
}

// A fifth of the row's likes, rounded at random, and never all of them.
Items draw_likes(const Csr& events, std::int32_t user, Random random) {
  Items likes;
  for (std::int64_t place = events.offsets[user]; place < events.offsets[user + 1]; ++place) {
    if (events.values[place] > 0) likes.push_back(events.indices[place]);
  }
  const auto size = static_cast<std::int64_t>(likes.size());
  const auto count =
      size < 2 ? 0 : static_cast<std::int64_t>((kRandomShare * static_cast<double>(size)) + random.uniform());
  for (std::int64_t at = 0; at < count; ++at) std::swap(likes[at], likes[at + random.below(size - at)]);
  likes.resize(count);
  std::sort(likes.begin(), likes.end());
  return likes;
}

// One split of the data: which users to rank for, and then what is left to train on.
class Splitter {
 public:
  Splitter(const Csr& events, const std::optional<Timeline>& timeline, const HoldOutOptions& options, Split split,
           Run& run)
      : events_(events), timeline_(timeline ? &*timeline : nullptr), options_(options), split_(split), run_(run) {
    if (split != Split::kRandom) {
      if (timeline_ == nullptr) throw std::logic_error("this split needs a timeline");
      cuts_.assign(timeline_->offsets.begin() + 1, timeline_->offsets.end());
      if (split == Split::kTime) cut_by_time();
    }
    const std::int64_t most = validation_sample_size(events.cols);
    future_ = sample_users(events, most, options.seed, run.ranks(), [&](std::int32_t user, std::int64_t number) {
      if (split != Split::kRandom)
        return future_from(user, split == Split::kTime ? cuts_[user] : last_timestamp_begin(user));
      return HeldOutUser{user, draw_likes(events, user, Random(options.seed, Stream::kHoldOut, number + 1))};
    });
    if (split == Split::kRandom) drawn_.resize(events.rows);
    for (const HeldOutUser& held : future_.users) {
      if (split == Split::kLast) cuts_[held.user] = last_timestamp_begin(held.user);
      if (split == Split::kRandom) drawn_[held.user] = &held.likes;
    }
  }

  [[nodiscard]] bool has_enough_likes() const {
    std::int64_t n_likes = 0;
    for (const HeldOutUser& held : future_.users) {
      n_likes += static_cast<std::int64_t>(held.likes.size() + held.repeats.size());
    }
    return run_.ranks().sum(n_likes) >= kMinHeldOutLikes;
  }

  [[nodiscard]] bool has_enough_users() const {
    const std::int64_t n_users = run_.ranks().sum(static_cast<std::int64_t>(future_.users.size()));
    return n_users >= kMinValidationUsers && returning_share_ >= kMinReturningShare;
  }

  HoldOut finish() && {
    HoldOut result{split_, past_events(), std::nullopt, {}};
    if (timeline_ != nullptr) result.timeline = past_timeline();
    result.future = std::move(future_);
    return result;
  }

 private:
  void cut_by_time() {
    const auto wanted = std::llround(kTimeShare * static_cast<double>(run_.ranks().sum(timeline_->size())));
    const Buffer<std::uint8_t> is_late = mark_latest({TimeKind::kNumbers, {}, timeline_->times}, wanted, run_);
    std::int64_t n_active = 0;
    std::int64_t n_known = 0;
    for (std::int32_t user = 0; user < events_.rows; ++user) {
      while (cuts_[user] > timeline_->offsets[user] && is_late[cuts_[user] - 1] != 0) --cuts_[user];
      if (cuts_[user] == timeline_->offsets[user + 1]) continue;
      ++n_active;
      n_known += cuts_[user] > timeline_->offsets[user] ? 1 : 0;
    }
    n_known = run_.ranks().sum(n_known);
    returning_share_ = static_cast<double>(n_known) / std::max(1.0, static_cast<double>(run_.ranks().sum(n_active)));
  }

  // Where the occurrences at the user's last time begin.
  [[nodiscard]] std::int64_t last_timestamp_begin(std::int32_t user) const {
    const std::int64_t begin = timeline_->offsets[user];
    const std::int64_t end = timeline_->offsets[user + 1];
    if (begin == end || timeline_->times.empty()) return std::max(begin, end - 1);
    const double* times = timeline_->times.data();
    return std::lower_bound(times + begin, times + end, times[end - 1]) - times;
  }

  [[nodiscard]] HeldOutUser future_from(std::int32_t user, std::int64_t cut) const {
    HeldOutUser future{user};
    const std::int64_t begin = timeline_->offsets[user];
    const std::int64_t end = timeline_->offsets[user + 1];
    bool is_known = false;
    for (std::int64_t place = begin; place < cut && !is_known; ++place) is_known = timeline_->value(place) > 0;
    if (cut == end || !is_known) return future;
    Items past(timeline_->items.data() + begin, timeline_->items.data() + cut);
    sort_distinct(past);
    for (std::int64_t place = cut; place < end; ++place) {
      const std::int32_t item = timeline_->items[place];
      const std::int64_t pair = place_of(events_, user, item);
      if (timeline_->value(place) <= 0 || pair < 0 || events_.values[pair] <= 0) continue;
      (contains(past, item) ? future.repeats : future.likes).push_back(item);
    }
    sort_distinct(future.likes);
    sort_distinct(future.repeats);
    return future;
  }

  [[nodiscard]] bool is_drawn(std::int32_t user, std::int32_t item) const {
    return !drawn_.empty() && drawn_[user] != nullptr && contains(*drawn_[user], item);
  }

  // Calls keep(item, value) for each of the user's past pairs, in ascending order.
  template <class Keep>
  void for_past_pairs(std::int32_t user, const Keep& keep) const {
    const std::int64_t begin = events_.offsets[user];
    if (cuts_.empty() || cuts_[user] == timeline_->offsets[user + 1]) {
      for (std::int64_t pair = begin; pair < events_.offsets[user + 1]; ++pair) {
        if (!is_drawn(user, events_.indices[pair])) keep(events_.indices[pair], events_.values[pair]);
      }
      return;
    }
    struct Sides {
      bool in_past = false;
      bool in_future = false;
      double past_value = 0;
    };
    std::vector<Sides> pairs(events_.row_size(user));
    for (std::int64_t place = timeline_->offsets[user]; place < timeline_->offsets[user + 1]; ++place) {
      const std::int64_t pair = place_of(events_, user, timeline_->items[place]);
      if (pair < 0) continue;
      Sides& sides = pairs[pair - begin];
      (place < cuts_[user] ? sides.in_past : sides.in_future) = true;
      if (place < cuts_[user])
        sides.past_value = timeline_->value(place) + (options_.are_counts ? sides.past_value : 0);
    }
    for (std::int64_t pair = begin; pair < events_.offsets[user + 1]; ++pair) {
      const Sides& sides = pairs[pair - begin];
      const double past_value = options_.are_counts ? std::max(0.0, sides.past_value) : sides.past_value;
      if (!sides.in_future) keep(events_.indices[pair], events_.values[pair]);
      if (sides.in_future && sides.in_past) keep(events_.indices[pair], static_cast<float>(past_value));
    }
  }

  [[nodiscard]] Csr past_events() const {
    std::vector<std::int64_t> offsets(events_.rows + std::size_t{1});
    for_each_row(events_, run_, [&](std::int32_t user) {
      for_past_pairs(user, [&](std::int32_t /*item*/, float /*value*/) { ++offsets[user + 1]; });
    });
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    Csr past(events_.rows, events_.cols, offsets.back());
    std::copy(offsets.begin(), offsets.end(), past.offsets.begin());
    for_each_row(events_, run_, [&](std::int32_t user) {
      for_past_pairs(user, [&](std::int32_t item, float value) {
        past.indices[offsets[user]] = item;
        past.values[offsets[user]++] = value;
      });
    });
    return past;
  }

  template <class Keep>
  void for_past_places(std::int32_t user, const Keep& keep) const {
    const std::int64_t end = cuts_.empty() ? timeline_->offsets[user + 1] : cuts_[user];
    for (std::int64_t place = timeline_->offsets[user]; place < end; ++place) {
      if (!is_drawn(user, timeline_->items[place])) keep(place);
    }
  }

  [[nodiscard]] Timeline past_timeline() const {
    Buffer<std::int64_t> offsets(events_.rows + std::int64_t{1});
    for_each_row(events_, run_, [&](std::int32_t user) {
      for_past_places(user, [&](std::int64_t /*place*/) { ++offsets[user + 1]; });
    });
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    const std::int64_t size = offsets[events_.rows];
    Timeline past{timeline_->kind, std::move(offsets), Buffer<std::int32_t>(size),
                  Buffer<double>(timeline_->times.empty() ? 0 : size),
                  Buffer<float>(timeline_->values.empty() ? 0 : size)};
    for_each_row(events_, run_, [&](std::int32_t user) {
      std::int64_t to = past.offsets[user];
      for_past_places(user, [&](std::int64_t place) {
        if (!past.times.empty()) past.times[to] = timeline_->times[place];
        if (!past.values.empty()) past.values[to] = timeline_->values[place];
        past.items[to++] = timeline_->items[place];
      });
    });
    return past;
  }

  const Csr& events_;
  const Timeline* timeline_;
  const HoldOutOptions& options_;
  Split split_;
  Run& run_;
  std::vector<std::int64_t> cuts_;   // where each user's future begins in the timeline; empty for kRandom
  std::vector<const Items*> drawn_;  // each user's held-out items, or null; only for kRandom
  double returning_share_ = 1;
  HeldOutLikes future_;
};

bool allows(const std::optional<Timeline>& timeline, Split split) {
  return split == Split::kRandom || (timeline && (split == Split::kLast || has_times(timeline->kind)));
}

}  // namespace

std::optional<HoldOut> hold_out(const Csr& events, const std::optional<Timeline>& timeline,
                                const HoldOutOptions& options, Run& run) {
  const bool is_auto = options.split == Split::kAuto;
  if (!is_auto && !allows(timeline, options.split)) {
    throw OptionError(option("validation_split", std::string("'") + name_in(kSplits, options.split) + "'") +
                      " needs events with times" + (options.split == Split::kLast ? " or an order" : ""));
  }
  for (const Split split : {Split::kTime, Split::kLast, Split::kRandom}) {
    if (is_auto ? !allows(timeline, split) : split != options.split) continue;
    if (is_auto && split == Split::kLast && options.skips_last) continue;
    Splitter splitter(events, timeline, options, split, run);
    if (is_auto && split != Split::kRandom && !splitter.has_enough_users()) continue;
    if (splitter.has_enough_likes()) return std::move(splitter).finish();
  }
  return std::nullopt;
}

HeldOutLikes HeldOutLikes::of_events(const Events& events, const Csr& training, std::uint64_t seed, Run& run) {
  std::vector<Items> likes(training.rows);
  for (std::int64_t event = 0; event < events.users.size(); ++event) {
    const std::int32_t user = events.users[event];
    const std::int32_t item = events.items[event];
    if (user == kUnknown || item == kUnknown || value_of(events, event) <= 0) continue;
    if (training.row_size(user) > 0 && place_of(training, user, item) < 0) likes[user].push_back(item);
  }
  HeldOutLikes sample = sample_users(training, validation_sample_size(training.cols), seed, run.ranks(),
                                     [&](std::int32_t user, std::int64_t /*number*/) {
                                       sort_distinct(likes[user]);
                                       return HeldOutUser{user, std::move(likes[user])};
                                     });
  if (!run.ranks().any(!sample.users.empty())) {
    throw std::invalid_argument(
        "the validation data has nothing to rank: no value above 0 for a user and an item that are both in the "
        "training data, but not as a pair");
  }
  return sample;
}

double mean_of_users(const std::vector<double>& scores, Run& run) {
  const auto of_user = [&](std::int64_t user) { return UserTotal{scores[user], 1}; };
  const double mean = mean_over_users(static_cast<std::int64_t>(scores.size()), of_user, run.ranks()).mean;
  return std::isnan(mean) ? 0 : mean;
}

double HeldOutLikes::ndcg(const std::function<void(const Deliver&)>& make_lists, Run& run) const {
  return mean_of_users(user_ndcgs(make_lists), run);
}

std::vector<double> HeldOutLikes::user_ndcgs(const std::function<void(const Deliver&)>& make_lists) const {
  std::vector<std::int64_t> slots(users.size());
  std::int64_t n_counted = 0;
  for (std::size_t query = 0; query < users.size(); ++query)
    slots[query] = users[query].likes.empty() ? -1 : n_counted++;
  RankingAccumulator accumulator(n_counted, n_items, kValidationLength);
  make_lists([&](std::int64_t query, Span<const std::int32_t> list) {
    if (slots[query] >= 0) accumulator.add(slots[query], list, users[query].likes);
  });
  std::vector<double> ndcgs(n_counted);
  std::transform(accumulator.users().begin(), accumulator.users().end(), ndcgs.begin(),
                 [](const ListMetrics& list) { return list.ndcg; });
  return ndcgs;
}

}  // namespace parlearn::detail
