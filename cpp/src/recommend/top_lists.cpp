#include "recommend/top_lists.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "recommend/argument_checks.hpp"
#include "recommend/likes.hpp"
#include "recommend/popularity.hpp"
#include "recommend/scoring.hpp"
#include "recommend/select_best.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kStepEntries = 1 << 20;  // written between two looks for an interrupt

// In ascending order, without repeats or kUnknown.
std::vector<std::int32_t> distinct_items(Span<const std::int32_t> items, std::int64_t n_items) {
  std::vector<std::int32_t> distinct;
  if (items.empty()) return distinct;
  constexpr std::int64_t kWordBits = 64;
  std::vector<std::uint64_t> words((n_items / kWordBits) + 1);
  for (const std::int32_t item : items) {
    if (item != kUnknown) words[item / kWordBits] |= std::uint64_t{1} << (item % kWordBits);
  }
  std::int64_t first = 0;
  for (std::uint64_t word : words) {
    for (; word != 0; word &= word - 1) distinct.push_back(static_cast<std::int32_t>(first + __builtin_ctzll(word)));
    first += kWordBits;
  }
  return distinct;
}

// Gives every list a slot of full length, which any thread may fill, and closes the gaps at the end.
class ListSlots {
 public:
  ListSlots(std::int64_t count, std::int64_t width, Run& run) : count_(count), width_(width) {
    constexpr double kEntryBytes = sizeof(std::int32_t) + sizeof(double);
    require_memory(static_cast<double>(count) * static_cast<double>(width + 2) * kEntryBytes, "the recommendations");
    lists_.offsets.resize(count + 1);
    lists_.cold.resize(count);
    lists_.items.reserve(count * width);
    lists_.scores.reserve(count * width);
    for (std::int64_t size = 0; size < count * width; size += kStepEntries) {
      run.check_interrupt();
      resize(std::min(count * width, size + kStepEntries));
    }
  }

  [[nodiscard]] std::int64_t width() const { return width_; }

  template <class ScoreAt>
  void fill(std::int64_t list, Span<const std::int32_t> items, bool cold, const ScoreAt& score_at) {
    lists_.offsets[list + 1] = items.size();
    lists_.cold[list] = cold ? 1 : 0;
    for (std::int64_t rank = 0; rank < items.size(); ++rank) {
      lists_.items[(list * width_) + rank] = items[rank];
      lists_.scores[(list * width_) + rank] = score_at(rank);
    }
  }

  Recommendations close_gaps(Run& run) && {
    const std::int64_t step = 1 + (kStepEntries / (width_ + 1));
    for (std::int64_t list = 0; list < count_; ++list) {
      const std::int64_t from = list * width_;
      const std::int64_t to = lists_.offsets[list];
      const std::int64_t length = lists_.offsets[list + 1];
      lists_.offsets[list + 1] += to;
      if (from == to) continue;
      if (list % step == 0) run.check_interrupt();
      std::copy(lists_.items.data() + from, lists_.items.data() + from + length, lists_.items.data() + to);
      std::copy(lists_.scores.data() + from, lists_.scores.data() + from + length, lists_.scores.data() + to);
    }
    resize(lists_.offsets.back());
    return std::move(lists_);
  }

 private:
  void resize(std::int64_t entries) {
    lists_.items.resize(entries);
    lists_.scores.resize(entries);
  }

  std::int64_t count_;
  std::int64_t width_;
  Recommendations lists_;
};

struct ItemFilter {
  std::optional<std::vector<std::int32_t>> among;
  std::vector<std::int32_t> exclude;
};

void fill_cold(const RecommenderState& model, const std::vector<std::int64_t>& lists,
               const std::function<Taste(std::int64_t)>& taste_of, const ItemFilter& filter, ListSlots& slots,
               Run& run) {
  // This many leave a full list after any user's own items are taken out.
  std::int64_t length = slots.width();
  for (const std::int64_t list : lists) length = std::max(length, slots.width() + taste_of(list).masked.size());
  const Span<const std::int32_t> popularity = popularities(model.items);
  const std::vector<std::int32_t> popular =
      filter.among ? most_popular(popularity, sort_by_popularity(model, *filter.among, run), length, filter.exclude)
                   : most_popular(popularity, items_by_popularity(model, run), length, filter.exclude);
  const std::int64_t grain = 1 + (kStepEntries / (length + 1));
  run.for_ranges(static_cast<std::int64_t>(lists.size()), grain,
                 [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                   for (std::int64_t index = begin; index < end; ++index) {
                     const auto items = most_popular(popularity, popular, slots.width(), taste_of(lists[index]).masked);
                     slots.fill(lists[index], items, true,
                                [&](std::int64_t rank) { return popularity_share(model, items[rank]); });
                   }
                 });
}

void fill_warm(const RecommenderState& model, const std::vector<std::int64_t>& lists,
               const std::function<Taste(std::int64_t)>& taste_of, const ItemFilter& filter, ListSlots& slots,
               Run& run) {
  Selection selection;
  selection.n_queries = static_cast<std::int64_t>(lists.size());
  selection.n = slots.width();
  selection.excluded = filter.exclude;
  selection.query = [&](std::int64_t index) {
    const Taste taste = taste_of(lists[index]);
    return Query{taste.factors, taste.masked, {}};
  };
  selection.deliver = [&](std::int64_t index, Span<const std::int32_t> items, Span<const float> scores) {
    const double base = model.global_bias + taste_of(lists[index]).bias;
    slots.fill(lists[index], items, false, [&](std::int64_t rank) { return base + scores[rank]; });
  };
  if (filter.among) {
    select_best(pack_items(model, *filter.among, run), selection, run);
  } else {
    select_best(packed_items(model, run), selection, run);
  }
}

}  // namespace

void check_options(const RecommenderState& model, const RecommendOptions& options) {
  check_list_length(options.n, "n");
  if (options.among) check_indices(*options.among, model.items, "among");
  check_indices(options.exclude, model.items, "exclude");
}

Recommendations top_lists(const RecommenderState& model, std::int64_t count,
                          const std::function<Taste(std::int64_t)>& taste_of, const RecommendOptions& options,
                          Run& run) {
  const std::int64_t n_items = model.items.factors.rows();
  ItemFilter filter{std::nullopt, distinct_items(options.exclude, n_items)};
  if (options.among) filter.among = distinct_items(*options.among, n_items);
  const std::int64_t n_candidates = filter.among ? static_cast<std::int64_t>(filter.among->size()) : n_items;
  ListSlots slots(count, std::min(options.n, n_candidates), run);

  std::vector<std::int64_t> cold;
  std::vector<std::int64_t> warm;
  for (std::int64_t list = 0; list < count; ++list) (taste_of(list).factors == nullptr ? cold : warm).push_back(list);
  if (!cold.empty()) fill_cold(model, cold, taste_of, filter, slots, run);
  if (!warm.empty()) fill_warm(model, warm, taste_of, filter, slots, run);
  return std::move(slots).close_gaps(run);
}

}  // namespace parlearn::detail
