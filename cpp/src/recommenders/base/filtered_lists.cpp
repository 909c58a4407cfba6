// Builds lists under filters and max_per. A list greedily takes the best item that its limits allow. The source is
// first asked for more items than needed; if the list is still short, it is asked again without the blocked items.
#include "recommenders/base/filtered_lists.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/serial_run.hpp"
#include "recommenders/base/argument_checks.hpp"
#include "recommenders/base/list_caps.hpp"
#include "recommenders/base/list_filter.hpp"
#include "recommenders/base/list_slots.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kOverfetchFactor = 4;  // times the list's length; affects only speed, not tuned

class ListFiller {
 public:
  ListFiller(const Recommender& model, const ListSource& source, const RecommendOptions& options, Run& run)
      : state_(RecommenderAccess::state(model)),
        source_(source),
        filter_(model, options, run),
        initial_caps_(model, options.max_per),
        n_unscored_(source.unscored ? filter_.n_unscored() : 0),
        list_length_(std::min(options.n, filter_.n_scored() + n_unscored_)),
        fetch_length_(std::min(list_length_ * (initial_caps_.empty() ? 1 : kOverfetchFactor), filter_.n_scored())),
        slots_(source.count, list_length_, run),
        has_more_(source.count) {}

  Recommendations fill(Run& run) && {
    const auto deliver = [&](std::int64_t list, Span<const std::int32_t> items, RealSpan scores) {
      ListCaps caps = initial_caps_;
      take(list, items, scores, caps);
    };
    source_.select({0, source_.count, fetch_length_, filter_.candidates(), deliver}, run);
    std::vector<std::int64_t> short_lists;
    for (std::int64_t list = 0; list < source_.count; ++list) {
      if (!slots_.is_full(list) && (has_more_[list] != 0 || n_unscored_ > 0)) short_lists.push_back(list);
    }
    run.for_each(static_cast<std::int64_t>(short_lists.size()),
                 [&](std::int64_t at, int thread) { complete(short_lists[at], SerialRun(run, thread).run()); });
    return std::move(slots_).close_gaps(run);
  }

 private:
  void take(std::int64_t list, Span<const std::int32_t> items, RealSpan scores, ListCaps& caps) {
    for (std::int64_t rank = 0; rank < items.size() && !slots_.is_full(list); ++rank) {
      if (caps.empty() || caps.try_add(items[rank])) slots_.append(list, items[rank], scores[rank]);
    }
    has_more_[list] = items.size() == fetch_length_ && fetch_length_ < filter_.n_scored() ? 1 : 0;
  }

  // Extends a short list: first with more of the source's items, then with the unscored ones.
  void complete(std::int64_t list, Run& run) {
    ListCaps caps = initial_caps_;
    for (const std::int32_t item : slots_.items(list)) caps.try_add(item);
    while (has_more_[list] != 0 && !slots_.is_full(list)) {
      run.check_interrupt();
      const std::vector<std::int32_t> blocked = blocked_items(list, caps);
      const auto deliver = [&](std::int64_t /*index*/, Span<const std::int32_t> items, RealSpan scores) {
        take(list, items, scores, caps);
      };
      has_more_[list] = 0;
      source_.select({list, 1, fetch_length_, {filter_.candidates().among, blocked}, deliver}, run);
      // A two-stage scorer may find a better item in a later round. Lists of ratings are not ordered by score alone.
      if (!state_.predicts_ratings) slots_.sort(list);
    }
    for (std::int64_t place = 0; place < n_unscored_ && !slots_.is_full(list); ++place) {
      const std::int32_t item = filter_.unscored(place);
      const std::optional<double> score = item == kUnknown ? std::nullopt : source_.unscored(list, item, run);
      if (score && caps.try_add(item)) slots_.append(list, item, *score);
    }
  }

  [[nodiscard]] std::vector<std::int32_t> blocked_items(std::int64_t list, const ListCaps& caps) const {
    const std::int32_t n_scored = state_.items.ids.size();
    std::vector<std::uint8_t> is_blocked(n_scored);
    caps.mark_blocked(is_blocked);
    for (const std::int32_t item : filter_.candidates().excluded) is_blocked[item] = 1;
    for (const std::int32_t item : slots_.items(list)) is_blocked[item] = 1;
    std::vector<std::int32_t> blocked;
    for (std::int32_t item = 0; item < n_scored; ++item) {
      if (is_blocked[item] != 0) blocked.push_back(item);
    }
    return blocked;
  }

  const RecommenderState& state_;
  const ListSource& source_;
  ListFilter filter_;
  ListCaps initial_caps_;
  std::int64_t n_unscored_;
  std::int64_t list_length_;
  std::int64_t fetch_length_;
  ListSlots slots_;
  std::vector<std::uint8_t> has_more_;  // for each list: did the source stop before its last candidate?
};

}  // namespace

Recommendations filtered_lists(const Recommender& model, const ListSource& source, const RecommendOptions& options,
                               Run& run) {
  check_list_length(options.n, "n");
  return ListFiller(model, source, options, run).fill(run);
}

}  // namespace parlearn::detail
