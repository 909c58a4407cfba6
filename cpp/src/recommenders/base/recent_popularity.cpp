#include "recommenders/base/recent_popularity.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "events/csr.hpp"
#include "ranks/ranks.hpp"
#include "recommenders/base/baseline_lists.hpp"
#include "recommenders/base/descending_order.hpp"
#include "recommenders/base/likes.hpp"
#include "recommenders/base/temporal_validation.hpp"

namespace parlearn::detail {
namespace {

// Window w holds the latest 2^-w of the occurrences. Unlike a duration, a share needs no unit and ignores stray dates.
constexpr int kWindows = 11;
constexpr std::int64_t kMaxValidationUsers = 20000;
constexpr double kNoTime = -std::numeric_limits<double>::infinity();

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
        auto window = static_cast<std::int64_t>(starts.size()) - 1;
        for_latest_likes(training_, user, starts[0], until, last_user, [&](std::int32_t item, double time) {
          while (time < starts[window]) --window;
          ++tables[table][(window * n_items) + item];
        });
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

  // Collective: the one-standard-error rule. Takes the longest window whose NDCG, on what follows the times in `past`,
  // is within a standard error of the best, since short windows hold few events and often win by noise.
  [[nodiscard]] int best_window(Span<const double> past, const EvaluateOptions& options) const {
    const double cut = past[past.size() - 1];
    std::vector<double> starts{kNoTime};
    for (int window = 1; window < kWindows; ++window) starts.push_back(window_start(past, window));
    const Buffer<std::int32_t> counts = count(starts, cut);

    const ValidationUsers validation(training_, cut, options.exclude_seen, kMaxValidationUsers, run_);
    std::vector<RankingMetrics> metrics;
    metrics.reserve(kWindows);
    for (int window = 0; window < kWindows; ++window) {
      const std::int32_t* recent = counts.data() + (std::int64_t{window} * events_.cols);
      metrics.push_back(
          evaluate_popular_lists(scores(recent, counts.data()), validation.users, options.k, run_).means(run_.ranks()));
    }
    const auto is_worse = [](const RankingMetrics& left, const RankingMetrics& right) {
      return left.ndcg < right.ndcg;
    };
    const RankingMetrics& best = *std::max_element(metrics.begin(), metrics.end(), is_worse);
    // With fewer than two users this is NaN, which leaves the longest.
    const double threshold = best.ndcg - best.standard_errors.ndcg;
    int window = 0;
    while (metrics[window].ndcg < threshold) ++window;
    return window;
  }

 private:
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
  const std::vector<double> times = sample_of_times(timeline, run.ranks());
  if (times.empty()) return std::nullopt;
  const Span<const double> past = training_period(times);
  const WindowSearch search(training, *training.events, timeline, run);
  const int best = past.empty() ? 0 : search.best_window(past, options);

  TimeWindow window = whole_span(timeline, run.ranks());
  if (best > 0) window.start = window_start(times, best);
  const Buffer<std::int32_t> recent = search.count({window.start}, window.end);
  return RecentPopularity{window, search.scores(recent.data(), popularities(training.items).data())};
}

}  // namespace parlearn::detail
