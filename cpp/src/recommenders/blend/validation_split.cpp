#include "recommenders/blend/validation_split.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "events/event_checks.hpp"
#include "events/times.hpp"
#include "recommenders/base/sort_distinct.hpp"
#include "support/message.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

// Shares of the occurrences, and caps on the work for one user. They are round figures, not tuned.
constexpr double kWindowShare = 0.1;  // of the occurrences
constexpr double kMaxHeldOutShare = 0.15;
constexpr std::int64_t kLongestSession = 20;
constexpr std::int64_t kMaxTargets = 200;

// The time from which about this share of the occurrences date.
double time_with_share_after(const Timeline& log, double share) {
  std::vector<double> sample;
  for (std::int64_t place = 0; place < log.size(); place += 1 + (log.size() >> 18)) sample.push_back(log.times[place]);
  const auto cut = sample.begin() + static_cast<std::int64_t>((1 - share) * static_cast<double>(sample.size() - 1));
  std::nth_element(sample.begin(), cut, sample.end());
  return *cut;
}

std::int64_t first_place_from(const Timeline& log, std::int32_t user, double time) {
  const double* times = log.times.data();
  return std::lower_bound(times + log.offsets[user], times + log.offsets[user + 1], time) - times;
}

bool has_like(const Timeline& log, std::int64_t begin, std::int64_t end) {
  while (begin < end && log.value(begin) <= 0) ++begin;
  return begin < end;
}

// Counts the users who are active in the latest kWindowShare of the log, and those of them who were active before.
struct LastWindow {
  explicit LastWindow(const Timeline& log) : from(time_with_share_after(log, kWindowShare)) {
    for (std::int32_t user = 0; user < log.rows(); ++user) {
      const std::int64_t place = first_place_from(log, user, from);
      if (place == log.offsets[user + 1]) continue;
      ++n_active;
      n_returning += place > log.offsets[user] ? 1 : 0;
    }
  }

  double from;
  std::int64_t n_active = 0;
  std::int64_t n_returning = 0;
};

class SplitBuilder {
 public:
  SplitBuilder(const Timeline& log, std::int64_t n_queries, Random random)
      : marks(log.size()), log_(log), wanted_(n_queries), random_(random), users_(random_.permutation(log.rows())) {}

  /// The split by time. A known user's targets are the likes in the whole window; a next-item query's are the likes
  /// that follow its history.
  void by_time(double from, double until) {
    std::int64_t n_known = 0;
    std::vector<std::pair<std::int32_t, std::int64_t>> next_item_places;
    for (const std::int32_t user : users_) {
      const std::int64_t cut = first_place_from(log_, user, from);
      const std::int64_t end = first_place_from(log_, user, until);
      mark(cut, log_.offsets[user + 1]);
      if (4 * n_known < 3 * wanted_ && has_like(log_, log_.offsets[user], cut)) n_known += add({user, true}, cut, end);
      if (cut == end || static_cast<std::int64_t>(next_item_places.size()) > 4 * wanted_) continue;
      for (std::int64_t draw = 0; draw < std::min<std::int64_t>(end - cut, 8); ++draw) {
        next_item_places.emplace_back(user, cut + random_.below(end - cut));
      }
    }
    random_.shuffle(next_item_places);
    next_item_places.resize(std::min<std::int64_t>(static_cast<std::int64_t>(next_item_places.size()),
                                                   std::min(wanted_ - n_known, wanted_ / 3)));
    for (const auto& [user, place] : next_item_places) {
      const std::int64_t length = random_.below(3) == 0 ? place : 1 + random_.below(10);
      add_next_item_query(user, std::max(log_.offsets[user], place - length), place);
    }
  }

  /// Leave-last-out. Each held-out occurrence is the target of the history before it, whose own held-out part the
  /// signals have not seen either, as in a live session.
  void by_last(int round) {
    if (!log_.times.empty()) {  // the latest users are the most like those to come
      const auto last_time = [&](std::int32_t user) {
        return length_of(user) == 0 ? std::numeric_limits<double>::lowest() : log_.times[log_.offsets[user + 1] - 1];
      };
      std::stable_sort(users_.begin(), users_.end(),
                       [&](auto left, auto right) { return last_time(left) > last_time(right); });
    }
    const auto n_eligible = std::count_if(users_.begin(), users_.end(), [&](auto user) { return length_of(user) > 1; });
    const std::int64_t depth = 1 + (wanted_ / std::max<std::int64_t>(1, n_eligible + (n_eligible / 4)));
    // A session in the training data inflates its own items' scores, so repeats are learned from whole held-out ones.
    const bool holds_out_sessions = has_repeats();
    auto budget = static_cast<std::int64_t>(std::ceil(kMaxHeldOutShare * static_cast<double>(log_.size())));
    for (const std::int32_t user : users_) {
      if (budget <= 0 || static_cast<std::int64_t>(queries.size()) >= wanted_) break;
      if (length_of(user) < 2 || (round > 0 && random_.below(2) == 0)) continue;
      const std::int64_t begin = log_.offsets[user];
      const std::int64_t end = log_.offsets[user + 1];
      const bool is_whole_session = holds_out_sessions && end - begin <= kLongestSession && random_.below(2) == 0;
      std::int64_t cut = is_whole_session ? begin : end - std::clamp<std::int64_t>((end - begin) / 4, 1, depth);
      while (cut > begin && is_same_instant(cut - 1, cut)) --cut;
      mark(cut, end);
      budget -= end - cut;
      const bool is_known = random_.below(2) == 0 && has_like(log_, begin, cut);
      if (is_known) add({user, true}, cut, instant_end(cut, end));
      for (std::int64_t place = cut + (is_known ? 1 : 0); place < std::min(end, cut + kLongestSession); ++place) {
        add_next_item_query(user, begin, place);
      }
    }
  }

  /// The random split. A fifth of the queries are repeated as anonymous histories, with a part of the user's past.
  void at_random() {
    auto budget = static_cast<std::int64_t>(std::ceil(kMaxHeldOutShare * static_cast<double>(log_.size())));
    for (const std::int32_t user : users_) {
      if (budget <= 0 || static_cast<std::int64_t>(queries.size()) >= wanted_) break;
      const std::vector<std::int32_t> items = mark_random_items(user, Random(random_.next(), Stream::kPairs));
      if (items.empty()) continue;
      budget -= static_cast<std::int64_t>(items.size());
      queries.push_back({user, true, 0, 0, items});
      if (random_.below(5) > 0) continue;
      // The anonymous history is a run between held-out positions or, if that run is empty, the whole past.
      std::int64_t begin = log_.offsets[user] + random_.below(length_of(user));
      std::int64_t end = begin;
      for (const bool is_short = random_.below(2) == 0; is_short && end < log_.offsets[user + 1] && marks[end] == 0;)
        ++end;
      queries.push_back({user, false, begin, has_like(log_, begin, end) ? end : begin, items});
    }
  }

  Buffer<std::uint8_t> marks;  // 1 for each occurrence that is held out
  std::vector<HeldOutQuery> queries;

 private:
  [[nodiscard]] std::int64_t length_of(std::int32_t user) const { return log_.offsets[user + 1] - log_.offsets[user]; }
  [[nodiscard]] bool is_same_instant(std::int64_t left, std::int64_t right) const {
    return !log_.times.empty() && log_.times[left] == log_.times[right];
  }
  // The end of the run of occurrences that share the timestamp at `place`.
  [[nodiscard]] std::int64_t instant_end(std::int64_t place, std::int64_t end) const {
    std::int64_t after = place + 1;
    while (after < end && after - place < kMaxTargets && is_same_instant(place, after)) ++after;
    return after;
  }

  // Whether over 2% of a sample of likes repeat an item of the same user.
  [[nodiscard]] bool has_repeats() const {
    std::int64_t n_likes = 0;
    std::int64_t n_distinct = 0;
    for (auto user = users_.begin(); user != users_.end() && n_likes < (1 << 16); ++user) {
      const std::int64_t end = std::min(log_.offsets[*user + 1], log_.offsets[*user] + kMaxTargets);
      for (std::int64_t place = log_.offsets[*user]; place < end; ++place) n_likes += log_.value(place) > 0 ? 1 : 0;
      n_distinct += static_cast<std::int64_t>(likes_between(log_.offsets[*user], end, kMaxTargets).size());
    }
    return 50 * (n_likes - n_distinct) > n_likes;
  }

  [[nodiscard]] std::vector<std::int32_t> likes_between(std::int64_t begin, std::int64_t end, std::int64_t most) const {
    std::vector<std::int32_t> items;
    for (std::int64_t place = begin; place < std::min(end, begin + most); ++place) {
      if (log_.value(place) > 0) items.push_back(log_.items[place]);
    }
    sort_distinct(items);
    return items;
  }

  void mark(std::int64_t begin, std::int64_t end) { std::fill(marks.data() + begin, marks.data() + end, 1); }

  // A fifth of the user's liked items, with all their occurrences. None if there is only one.
  std::vector<std::int32_t> mark_random_items(std::int32_t user, Random random) {
    std::vector<std::int32_t> items = likes_between(log_.offsets[user], log_.offsets[user + 1], length_of(user));
    random.shuffle(items);
    items.resize(std::min<std::size_t>((items.size() + 3) / 5, kMaxTargets));
    std::sort(items.begin(), items.end());
    for (std::int64_t place = log_.offsets[user]; place < log_.offsets[user + 1]; ++place) {
      if (std::binary_search(items.begin(), items.end(), log_.items[place])) marks[place] = 1;
    }
    return items;
  }

  int add(HeldOutQuery query, std::int64_t begin, std::int64_t end) {
    query.targets = likes_between(begin, end, kMaxTargets);
    if (query.targets.empty()) return 0;
    queries.push_back(std::move(query));
    return 1;
  }

  void add_next_item_query(std::int32_t user, std::int64_t begin, std::int64_t place) {
    const std::int64_t end = instant_end(place, std::min(log_.offsets[user + 1], place + 5));
    if (has_like(log_, begin, place)) add({user, false, begin, place}, place, end);
  }

  const Timeline& log_;
  std::int64_t wanted_;
  Random random_;
  std::vector<std::int32_t> users_;
};

}  // namespace

Split choose_split(Split asked, const Timeline& log, const TimeAxis& axis) {
  const bool is_timed = has_times(log.kind);
  if ((asked == Split::kTime && !is_timed) || (asked == Split::kLast && log.kind == TimeKind::kNone)) {
    throw OptionError(option("validation_split") + " is '" + name_in(kSplits, asked) +
                      "', but the events have no times" + (asked == Split::kLast ? " and no order" : "") +
                      ": give them some, or choose 'auto'");
  }
  if (asked != Split::kAuto) return asked;
  if (log.kind == TimeKind::kNone || (is_timed && !(axis.span > 0))) return Split::kRandom;
  if (!is_timed) return Split::kLast;
  const LastWindow window(log);  // sessions have times too, but hardly any spans a cut
  return window.n_returning >= 40 && 10 * window.n_returning >= window.n_active ? Split::kTime : Split::kLast;
}

ValidationSplit make_validation_split(const Timeline& log, const TimeAxis& axis, Split split, int round,
                                      std::int64_t n_queries, std::uint64_t seed, Run& run) {
  SplitBuilder builder(log, n_queries, Random(seed, Stream::kHoldOut, round));
  TimeAxis then = axis;
  if (split == Split::kTime) {
    const double from = time_with_share_after(log, (round + 1) * kWindowShare);
    then.now = std::min(axis.now, from);
    builder.by_time(
        from, round == 0 ? std::numeric_limits<double>::infinity() : time_with_share_after(log, round * kWindowShare));
  } else if (split == Split::kLast) {
    builder.by_last(round);
  } else {
    builder.at_random();
  }
  Random(seed, Stream::kBatches, round).shuffle(builder.queries);
  return {without_marked_occurrences(log, builder.marks, run), then, std::move(builder.queries)};
}

ValidationSplit split_from_validation_events(const Timeline& log, const TimeAxis& axis, const Events& events,
                                             std::int64_t n_queries, std::uint64_t seed, Run& run) {
  std::map<std::int32_t, std::set<std::int32_t>> likes;
  for (std::int64_t row = 0; row < events.users.size(); ++row) {
    if (events.users[row] == kUnknown || events.items[row] == kUnknown || value_of(events, row) <= 0) continue;
    std::set<std::int32_t>& items = likes[events.users[row]];
    if (items.size() < kMaxTargets) items.insert(events.items[row]);
  }
  std::vector<HeldOutQuery> queries;
  for (const auto& [user, items] : likes) {
    if (!has_like(log, log.offsets[user], log.offsets[user + 1])) continue;
    queries.push_back({user, true, 0, 0, {items.begin(), items.end()}});
    if (user % 3 == 0) queries.push_back({user, false, 0, 0, queries.back().targets});
  }
  Random(seed, Stream::kBatches).shuffle(queries);
  queries.resize(std::min<std::size_t>(queries.size(), 4 * n_queries));
  return {without_marked_occurrences(log, Buffer<std::uint8_t>(log.size()), run), axis, std::move(queries)};
}

}  // namespace parlearn::detail
