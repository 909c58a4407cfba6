// A distributed sample sort of ids: choose splitters from a sample, send each id to the rank of its range, remove
// duplicates there, send the global numbers back, and rebalance the ranges by their numbers of events.
#include "recommenders/shards/numbering.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "recommenders/shards/id_lists.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kSortGrain = 1 << 14;
constexpr std::int64_t kSamplesPerRank = 32;
// The fixed cost of an id, counted in events, for storing and solving its row of factors. It is not tuned.
constexpr std::int64_t kCostOfId = 8;

std::int64_t length(const std::vector<std::int64_t>& values) { return static_cast<std::int64_t>(values.size()); }

// The positions of the ids, in ascending order of id. A merge sort, which is quick on what is already in order.
template <class Id>
std::vector<std::int64_t> sorted_order(const std::vector<Id>& ids, Run& run) {
  std::vector<std::int64_t> order(ids.size());
  std::iota(order.begin(), order.end(), 0);
  const auto first = order.begin();
  const auto less = [&](std::int64_t left, std::int64_t right) { return ids[left] < ids[right]; };
  run.for_ranges(length(order), kSortGrain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    if (!std::is_sorted(first + begin, first + end, less)) std::stable_sort(first + begin, first + end, less);
  });
  for (std::int64_t width = kSortGrain; width < length(order); width *= 2) {
    run.for_ranges(length(order), 2 * width, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      const std::int64_t middle = begin + width;
      if (middle < end && less(order[middle], order[middle - 1])) {
        std::inplace_merge(first + begin, first + middle, first + end, less);
      }
    });
  }
  return order;
}

// A part's ids in ascending order, each with its index in the part.
template <class Id>
struct SortedIds {
  std::vector<Id> ids;
  std::vector<std::int32_t> indices;
};

template <class Id>
SortedIds<Id> list_ids(const IdMap& ids, Run& run) {
  std::vector<Id> unsorted(ids.size());
  for (std::int32_t index = 0; index < ids.size(); ++index) unsorted[index] = id_at<Id>(ids, index);
  SortedIds<Id> sorted_ids;
  sorted_ids.ids.reserve(ids.size());
  sorted_ids.indices.reserve(ids.size());
  for (const std::int64_t index : sorted_order(unsorted, run)) {
    sorted_ids.ids.push_back(std::move(unsorted[index]));
    sorted_ids.indices.push_back(static_cast<std::int32_t>(index));
  }
  return sorted_ids;
}

// A rank whose indices are its ids lists those that it uses. The unused ids are divided among such ranks.
SortedIds<std::int64_t> list_integers(const IdMap& ids, Span<const std::int32_t> counts, Run& run) {
  const RankRanges ranks_without_ids = run.ranks().ranges(ids.size() == 0 ? 1 : 0);
  if (ids.size() > 0) return list_ids<std::int64_t>(ids, run);
  const std::int64_t begin = counts.size() * ranks_without_ids.begin(run.ranks().rank()) / ranks_without_ids.total();
  const std::int64_t end = counts.size() * ranks_without_ids.end(run.ranks().rank()) / ranks_without_ids.total();
  SortedIds<std::int64_t> sorted_ids;
  for (std::int32_t index = 0; index < counts.size(); ++index) {
    if (counts[index] == 0 && (index < begin || index >= end)) continue;
    sorted_ids.ids.push_back(index);
    sorted_ids.indices.push_back(index);
  }
  return sorted_ids;
}

// The splitters of the sample sort: range i starts at the id firsts[i], and belongs to ranks_of_ranges.owner(i). A rank
// may have no range.
template <class Id>
struct Splitters {
  std::vector<Id> firsts;
  RankRanges ranks_of_ranges;

  // How many of the sorted ids go to each rank. Ids below the first splitter go to the first range.
  [[nodiscard]] RankRanges send_ranges(const std::vector<Id>& ascending, int n_ranks) const {
    std::vector<std::int64_t> sizes(n_ranks);
    auto end = ascending.end();
    for (std::int64_t range = ranks_of_ranges.total() - 1; range >= 0; --range) {
      const auto begin = range == 0 ? ascending.begin() : std::lower_bound(ascending.begin(), end, firsts[range]);
      sizes[ranks_of_ranges.owner(range)] = end - begin;
      end = begin;
    }
    return RankRanges(sizes);
  }
};

template <class Id>
Splitters<Id> sampled_splitters(const std::vector<Id>& ascending, Ranks& ranks) {
  const auto size = static_cast<std::int64_t>(ascending.size());
  const std::int64_t stride = 1 + (ranks.sum(size) / (kSamplesPerRank * ranks.size()));
  std::vector<Id> samples;
  // Each rank starts at another offset, since their lists may be much the same.
  for (std::int64_t at = stride * ranks.rank() / ranks.size(); at < size; at += stride)
    samples.push_back(ascending[at]);
  samples = gather_list(samples, ranks);
  std::sort(samples.begin(), samples.end());
  Splitters<Id> splitters{std::vector<Id>(ranks.size()), RankRanges(std::vector<std::int64_t>(ranks.size(), 1))};
  for (int rank = 0; rank < ranks.size() && !samples.empty(); ++rank) {
    splitters.firsts[rank] = samples[samples.size() * rank / ranks.size()];
  }
  return splitters;
}

template <class Id>
Splitters<Id> existing_splitters(const IdMap& owned, Ranks& ranks) {
  std::vector<Id> first;
  if (owned.size() > 0) first.push_back(id_at<Id>(owned, 0));
  return {gather_list(first, ranks), ranks.ranges(owned.size() > 0 ? 1 : 0)};
}

// Partitions the sorted ids into ranges of equal cost, by a prefix sum over all ranks. `events` counts the events of
// each id on this rank. An id goes to the range that holds the midpoint of its cost. Returns how many go to each rank.
RankRanges balance(const std::vector<std::int64_t>& events, Ranks& ranks) {
  const RankRanges all = ranks.ranges(std::accumulate(events.begin(), events.end(), kCostOfId * length(events)));
  const std::int64_t n_ranks = ranks.size();
  std::vector<std::int64_t> sizes(n_ranks);
  std::int64_t before = all.begin(ranks.rank());
  for (const std::int64_t count : events) {
    const std::int64_t cost = count + kCostOfId;
    ++sizes[((2 * before) + cost) * n_ranks / ((2 * all.total()) + 1)];
    before += cost;
  }
  return RankRanges(sizes);
}

// The distinct ids that a rank received, in ascending order, with each one's total number of events.
template <class Id>
struct Distinct {
  std::vector<Id> ids;
  std::vector<std::int64_t> events;
  std::vector<std::int64_t> positions;  // of each id received
};

template <class Id>
Distinct<Id> merge(std::vector<Id> ids, const std::vector<std::int64_t>& events, Run& run) {
  Distinct<Id> distinct;
  distinct.positions.resize(ids.size());
  for (const std::int64_t at : sorted_order(ids, run)) {
    if (distinct.ids.empty() || distinct.ids.back() != ids[at]) {
      distinct.ids.push_back(std::move(ids[at]));
      distinct.events.push_back(0);
    }
    distinct.events.back() += events[at];
    distinct.positions[at] = length(distinct.events) - 1;
  }
  return distinct;
}

template <class Id>
Numbering number_sorted_ids(SortedIds<Id> sorted_ids, Span<const std::int32_t> counts, const IdMap* owned, Run& run) {
  Ranks& ranks = run.ranks();
  const Splitters<Id> splitters =
      owned != nullptr ? existing_splitters<Id>(*owned, ranks) : sampled_splitters(sorted_ids.ids, ranks);
  const RankRanges outgoing = splitters.send_ranges(sorted_ids.ids, ranks.size());
  const RankRanges incoming = ranks.receive_ranges(outgoing);
  std::vector<std::int64_t> events(sorted_ids.indices.size());
  for (std::int64_t at = 0; at < length(events); ++at) events[at] = counts[sorted_ids.indices[at]];
  events = exchange_list(events, outgoing, incoming, ranks);
  sorted_ids.ids = exchange_list(sorted_ids.ids, outgoing, incoming, ranks);
  Distinct<Id> distinct = merge(std::move(sorted_ids.ids), events, run);

  const RankRanges sorted_ranges = ranks.ranges(length(distinct.events));
  if (sorted_ranges.total() > std::numeric_limits<std::int32_t>::max()) {
    throw std::invalid_argument("there are " + std::to_string(sorted_ranges.total()) + " ids; the most is 2147483647");
  }
  for (std::int64_t& position : distinct.positions) position += sorted_ranges.begin(ranks.rank());
  // NOLINTNEXTLINE(readability-suspicious-call-argument): the answers go back the way that the ids came
  const std::vector<std::int64_t> numbers = exchange_list(distinct.positions, incoming, outgoing, ranks);
  if (owned == nullptr) {
    const RankRanges to_owners = balance(distinct.events, ranks);
    distinct.ids = exchange_list(distinct.ids, to_owners, ranks.receive_ranges(to_owners), ranks);
  }

  Numbering numbering{
      Buffer<IdLocation>(counts.size()), ranks.ranges(static_cast<std::int64_t>(distinct.ids.size())), {}};
  numbering.own = IdMap(std::move(distinct.ids));
  std::int32_t owner = 0;
  for (std::int64_t at = 0; at < length(numbers); ++at) {
    while (numbers[at] >= numbering.owners.end(owner)) ++owner;
    numbering.locations[sorted_ids.indices[at]] = {
        owner, static_cast<std::int32_t>(numbers[at] - numbering.owners.begin(owner))};
  }
  return numbering;
}

// Whether the ids are text. Ranks with no ids and no events are ignored.
bool agree_on_text(const IdMap& ids, Span<const std::int32_t> counts, const std::string& side, Ranks& ranks) {
  enum class Type : std::uint8_t { kNone, kIntegers, kText };
  Type own = Type::kNone;
  if (ids.size() > 0) {
    own = ids.is_text() ? Type::kText : Type::kIntegers;
  } else if (std::any_of(counts.begin(), counts.end(), [](std::int32_t count) { return count > 0; })) {
    own = Type::kIntegers;
  }
  const std::vector<Type> types = ranks.allgather(own);
  const auto text = std::find(types.begin(), types.end(), Type::kText);
  const auto integers = std::find(types.begin(), types.end(), Type::kIntegers);
  if (text != types.end() && integers != types.end()) {
    throw std::invalid_argument("the " + side + " ids must be of one type, but they are text on rank " +
                                std::to_string(text - types.begin()) + " and integers on rank " +
                                std::to_string(integers - types.begin()));
  }
  return text != types.end();
}

template <class Id>
IdMap gather_as(const IdMap& own, Ranks& ranks) {
  std::vector<Id> ids(own.size());
  for (std::int32_t index = 0; index < own.size(); ++index) ids[index] = id_at<Id>(own, index);
  return IdMap(gather_list(ids, ranks));
}

}  // namespace

Numbering number_ids(const IdMap& ids, Span<const std::int32_t> counts, const char* side, const IdMap* owned,
                     Run& run) {
  const bool is_text = agree_on_text(ids, counts, side, run.ranks());
  if (owned != nullptr && owned->is_text() != is_text) {
    throw std::invalid_argument(
        std::string("the ") + side + " ids are " +
        (is_text ? "text, but the model's are integers" : "integers, but the model's are text"));
  }
  return is_text ? number_sorted_ids(list_ids<std::string>(ids, run), counts, owned, run)
                 : number_sorted_ids(list_integers(ids, counts, run), counts, owned, run);
}

IdMap gather_ids(const IdMap& own, Ranks& ranks) {
  return own.is_text() ? gather_as<std::string>(own, ranks) : gather_as<std::int64_t>(own, ranks);
}

}  // namespace parlearn::detail
