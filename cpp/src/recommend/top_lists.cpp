#include "recommend/top_lists.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "recommend/argument_checks.hpp"
#include "recommend/popularity.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kStepEntries = 1 << 20;  // written between two looks for an interrupt
constexpr std::int64_t kQueryGrain = 1 << 14;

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

  void fill(std::int64_t list, Span<const std::int32_t> items, RealSpan scores) {
    lists_.offsets[list + 1] = items.size();
    for (std::int64_t rank = 0; rank < items.size(); ++rank) {
      lists_.items[(list * width_) + rank] = items[rank];
      lists_.scores[(list * width_) + rank] = scores[rank];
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

// The same request for some of its queries.
ListRequest part_of(const ListRequest& request, const std::vector<std::int64_t>& part) {
  return {{static_cast<std::int64_t>(part.size()), [&](std::int64_t index) { return request.queries.at(part[index]); }},
          request.n,
          request.candidates,
          [&](std::int64_t index, Span<const std::int32_t> items, RealSpan scores) {
            request.deliver(part[index], items, scores);
          }};
}

}  // namespace

void check_options(const RecommenderState& model, const RecommendOptions& options) {
  check_list_length(options.n, "n");
  if (options.among) check_indices(*options.among, model.items, "among");
  check_indices(options.exclude, model.items, "exclude");
}

std::vector<std::uint8_t> select_lists(const RecommenderState& model, const ListRequest& request, Run& run) {
  std::vector<std::uint8_t> is_cold(request.queries.size);
  run.for_ranges(request.queries.size, kQueryGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t index = begin; index < end; ++index) {
      is_cold[index] = model.scorer->is_cold(model, request.queries.at(index)) ? 1 : 0;
    }
  });
  if (request.n == 0) return is_cold;
  std::vector<std::int64_t> cold;
  std::vector<std::int64_t> warm;
  for (std::int64_t index = 0; index < request.queries.size; ++index)
    (is_cold[index] != 0 ? cold : warm).push_back(index);
  if (!cold.empty()) select_popular(model, part_of(request, cold), run);
  if (!warm.empty()) model.scorer->select(model, cold.empty() ? request : part_of(request, warm), run);
  return is_cold;
}

Recommendations collect_lists(std::int64_t count, std::int64_t width,
                              const std::function<void(const DeliverList&)>& select, Run& run) {
  ListSlots slots(count, width, run);
  select([&](std::int64_t list, Span<const std::int32_t> items, RealSpan scores) { slots.fill(list, items, scores); });
  return std::move(slots).close_gaps(run);
}

Recommendations top_lists(const RecommenderState& model, const QueryBatch& queries, const RecommendOptions& options,
                          Run& run) {
  const std::int64_t n_items = model.items.ids.size();
  std::optional<ItemFilter> among;
  std::optional<ItemFilter> excluded;
  Candidates candidates;
  if (options.among) candidates.among = &among.emplace(*options.among, n_items, ItemFilter::Role::kShortlist);
  if (!options.exclude.empty()) candidates.excluded = excluded.emplace(options.exclude, n_items).items();
  const std::int64_t n = std::min(options.n, among ? among->items().size() : n_items);
  const QueryBatch masked{queries.size, [&](std::int64_t index) {
                            UserQuery query = queries.at(index);
                            if (options.exclude_seen) query.masked = query.events.items;
                            return query;
                          }};
  std::vector<std::uint8_t> cold;
  const auto select = [&](const DeliverList& deliver) {
    cold = select_lists(model, {masked, n, candidates, deliver}, run);
  };
  Recommendations lists = collect_lists(queries.size, n, select, run);
  lists.cold = std::move(cold);
  return lists;
}

}  // namespace parlearn::detail
