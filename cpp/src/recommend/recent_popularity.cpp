#include "recommend/recent_popularity.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "core/ranks.hpp"
#include "core/sparse.hpp"
#include "recommend/baseline_lists.hpp"
#include "recommend/descending_order.hpp"
#include "recommend/likes.hpp"
#include "recommend/test_data.hpp"

namespace parlearn::detail {
namespace {

// Window w holds the latest 2^-w of the occurrences. Unlike a duration, a share needs no unit and ignores stray dates.
constexpr int kWindows = 11;
constexpr std::int64_t kFutureDivisor = 10;  // the latest tenth of the occurrences validates the windows
constexpr std::int64_t kTimeSample = 1 << 16;
constexpr std::int64_t kMostValidationUsers = 20000;
constexpr double kNoTime = -std::numeric_limits<double>::infinity();

// Collective: this rank's part of at most `most` evenly spaced ones among the values of all ranks.
template <class T>
std::vector<T> evenly_spaced(Span<const T> values, std::int64_t most, Ranks& ranks) {
  const Shares places = ranks.shares(values.size());
  const std::int64_t stride = 1 + (places.total() / most);
  const std::int64_t first = (stride - (places.begin(ranks.rank()) % stride)) % stride;
  std::vector<T> sample;
  for (std::int64_t place = first; place < values.size(); place += stride) sample.push_back(values[place]);
  return sample;
}

// Collective: from the first occurrence to the last.
TimeWindow whole_span(const Timeline& timeline, Ranks& ranks) {
  TimeWindow span{-kNoTime, kNoTime};
  for (std::int32_t user = 0; user < timeline.rows(); ++user) {
    if (timeline.offsets[user] == timeline.offsets[user + 1]) continue;
    span.start = std::min(span.start, timeline.times[timeline.offsets[user]]);
    span.end = std::max(span.end, timeline.times[timeline.offsets[user + 1] - 1]);
  }
  return {-ranks.max(-span.start), ranks.max(span.end), timeline.kind};
}

double window_start(Span<const double> ascending, int window) {
  return ascending[ascending.size() - std::max<std::int64_t>(1, ascending.size() >> window)];
}

class WindowSearch {
 public:
  WindowSearch(const RecommenderState& training, const Csr& events, const Timeline& timeline, Run& run)
      : training_(training), events_(events), timeline_(timeline), run_(run) {}

  // Collective. Row w has each item's popularity from starts[w] up to `until`. The starts ascend.
  [[nodiscard]] Buffer<std::int32_t> count(const std::vector<double>& starts, double until) const {
    const std::int64_t n_items = events_.cols;
    const auto size = static_cast<std::int64_t>(starts.size()) * n_items;
    // Each range of users counts into a table of its own. The further tables are no larger than the occurrences.
    const std::int64_t n_tables = std::min<std::int64_t>(run_.threads(), 1 + (timeline_.size() / (size + 1)));
    require_memory(static_cast<double>(n_tables * (size + n_items)) * sizeof(std::int32_t),
                   "the recent popularity of the items");
    std::vector<Buffer<std::int32_t>> tables(n_tables);
    run_.for_each(n_tables, [&](std::int64_t table, int /*thread*/) {
      tables[table] = Buffer<std::int32_t>(size);
      std::vector<std::int32_t> last_user(n_items, kUnknown);
      const std::int64_t end = (table + 1) * timeline_.rows() / n_tables;
      for (auto user = static_cast<std::int32_t>(table * timeline_.rows() / n_tables); user < end; ++user) {
        // A pair counts once, at its latest time.
        auto window = static_cast<std::int64_t>(starts.size()) - 1;
        for (std::int64_t place = timeline_.offsets[user + 1] - 1; place >= timeline_.offsets[user]; --place) {
          const double time = timeline_.times[place];
          const std::int32_t item = timeline_.items[place];
          if (time < starts[0]) break;
          if (time > until || std::exchange(last_user[item], user) == user || !is_liked(user, item)) continue;
          while (time < starts[window]) --window;
          ++tables[table][(window * n_items) + item];
        }
      }
    });
    Buffer<std::int32_t> counts = std::move(tables[0]);
    for (std::int64_t table = 1; table < n_tables; ++table) {
      std::transform(counts.begin(), counts.end(), tables[table].begin(), counts.begin(), std::plus<>());
    }
    for (std::int64_t place = size - n_items - 1; place >= 0; --place) counts[place] += counts[place + n_items];
    run_.ranks().sum(counts.data(), size);
    return counts;
  }

  // Scores that order the items by `recent`, and then by `overall`.
  [[nodiscard]] std::vector<std::int32_t> scores(const std::int32_t* recent, const std::int32_t* overall) const {
    std::vector<std::int32_t> order = all_ids(events_.cols);
    std::vector<std::uint32_t> keys(order.size());
    for (const std::int32_t* row : {overall, recent}) {
      std::transform(order.begin(), order.end(), keys.begin(), [&](std::int32_t item) { return row[item]; });
      order = descending_order(order, keys, run_);
    }
    std::vector<std::int32_t> scores(order.size());
    for (std::int32_t place = events_.cols - 2; place >= 0; --place) {
      const std::int32_t item = order[place];
      const std::int32_t next = order[place + 1];
      scores[item] = scores[next] + (recent[item] == recent[next] && overall[item] == overall[next] ? 0 : 1);
    }
    return scores;
  }

  // Collective: the longest window whose NDCG, on what follows the times in `past`, is within a standard error of the
  // best. Short windows hold few events, so the best alone is often one that was lucky.
  [[nodiscard]] int best_window(Span<const double> past, const EvaluateOptions& options) const {
    const double cut = past[past.size() - 1];
    std::vector<double> starts{kNoTime};
    for (int window = 1; window < kWindows; ++window) starts.push_back(window_start(past, window));
    const Buffer<std::int32_t> counts = count(starts, cut);

    const std::vector<std::int32_t> sample = users_after(cut);
    std::vector<std::vector<std::int32_t>> storage(2 * sample.size());
    std::vector<RankedUser> users(sample.size());
    run_.for_ranges(
        static_cast<std::int64_t>(sample.size()), 64, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
          for (std::int64_t index = begin; index < end; ++index) {
            users[index] =
                split_user(sample[index], cut, options.exclude_seen, storage[2 * index], storage[(2 * index) + 1]);
          }
        });
    const auto has_none = [](const RankedUser& user) { return user.relevant.empty(); };
    users.erase(std::remove_if(users.begin(), users.end(), has_none), users.end());

    std::vector<RankingMetrics> metrics;
    metrics.reserve(kWindows);
    for (int window = 0; window < kWindows; ++window) {
      const std::int32_t* recent = counts.data() + (std::int64_t{window} * events_.cols);
      metrics.push_back(tally_popular_lists(scores(recent, counts.data()), users, options.k, run_).means(run_.ranks()));
    }
    const auto is_worse = [](const RankingMetrics& left, const RankingMetrics& right) {
      return left.ndcg < right.ndcg;
    };
    const RankingMetrics& best = *std::max_element(metrics.begin(), metrics.end(), is_worse);
    // With fewer than two users this is NaN, which leaves the longest.
    const double enough = best.ndcg - best.standard_errors.ndcg;
    int window = 0;
    while (metrics[window].ndcg < enough) ++window;
    return window;
  }

 private:
  [[nodiscard]] bool is_liked(std::int32_t user, std::int32_t item) const {
    if (training_.items.likes.empty()) return true;
    const Span<const std::int32_t> items = row_indices(events_, user);
    const std::int64_t pair = std::lower_bound(items.begin(), items.end(), item) - items.begin();
    return pair < items.size() && events_.values[events_.offsets[user] + pair] > 0;
  }

  // Collective: evenly spaced ones among the users with an occurrence after the cut.
  [[nodiscard]] std::vector<std::int32_t> users_after(double cut) const {
    std::vector<std::int32_t> users;
    for (std::int32_t user = 0; user < timeline_.rows(); ++user) {
      const std::int64_t end = timeline_.offsets[user + 1];
      if (end > timeline_.offsets[user] && timeline_.times[end - 1] > cut) users.push_back(user);
    }
    return evenly_spaced<std::int32_t>(users, kMostValidationUsers, run_.ranks());
  }

  // The result views `masked` and `relevant`.
  RankedUser split_user(std::int32_t user, double cut, bool exclude_seen, std::vector<std::int32_t>& masked,
                        std::vector<std::int32_t>& relevant) const {
    for (std::int64_t place = timeline_.offsets[user]; place < timeline_.offsets[user + 1]; ++place) {
      const std::int32_t item = timeline_.items[place];
      if (timeline_.times[place] <= cut) {
        if (exclude_seen) masked.push_back(item);
      } else if (is_liked(user, item)) {
        relevant.push_back(item);
      }
    }
    for (std::vector<std::int32_t>* items : {&masked, &relevant}) {
      std::sort(items->begin(), items->end());
      items->erase(std::unique(items->begin(), items->end()), items->end());
    }
    const auto is_masked = [&](std::int32_t item) { return contains(masked, item); };
    relevant.erase(std::remove_if(relevant.begin(), relevant.end(), is_masked), relevant.end());
    return {user, user, false, masked, relevant};
  }

  const RecommenderState& training_;
  const Csr& events_;
  const Timeline& timeline_;
  Run& run_;
};

}  // namespace

std::optional<RecentPopularity> choose_recent_popularity(const RecommenderState& training,
                                                         const EvaluateOptions& options, Run& run) {
  if (!training.events || !training.timeline || training.timeline->kind == TimeKind::kOrder) return std::nullopt;
  const Timeline& timeline = *training.timeline;
  std::vector<double> times =
      run.ranks().gather<double>(evenly_spaced<double>(timeline.times, kTimeSample, run.ranks()));
  if (times.empty()) return std::nullopt;
  std::sort(times.begin(), times.end());

  // The validation events are those from this time on. If that is all of them, nothing can be told from times.
  const auto size = static_cast<std::int64_t>(times.size());
  const double future = times[size - 1 - (size / kFutureDivisor)];
  const Span<const double> past{times.data(), std::lower_bound(times.begin(), times.end(), future) - times.begin()};
  const WindowSearch search(training, *training.events, timeline, run);
  const int best = past.empty() ? 0 : search.best_window(past, options);

  TimeWindow window = whole_span(timeline, run.ranks());
  if (best > 0) window.start = window_start(times, best);
  const Buffer<std::int32_t> recent = search.count({window.start}, window.end);
  return RecentPopularity{window, search.scores(recent.data(), popularities(training.items).data())};
}

}  // namespace parlearn::detail
