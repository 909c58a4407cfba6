// Repartitions events by user. The ranks first agree on a numbering of the ids, then send each event to its user's
// owner in rounds of all-to-all exchanges.
#include "recommenders/shards/distribute.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "events/csr.hpp"
#include "events/event_checks.hpp"
#include "events/times.hpp"
#include "ranks/ranks.hpp"
#include "recommenders/shards/numbering.hpp"

namespace parlearn::detail {
namespace {

// Events are sent in rounds of several chunks, each a thread's task, so that the buffers stay small and are reused.
constexpr std::int64_t kEventsPerChunk = 1 << 15;
constexpr std::int64_t kChunksPerThread = 8;
constexpr std::int64_t kMaxChunksPerRound = 128;

bool needs_doubles(RealSpan values, Run& run) {
  if (values.holds_floats()) return false;
  const auto count_inexact = [&](std::int64_t chunk, int /*thread*/) {
    const std::int64_t end = std::min(values.size(), (chunk + 1) * kEventsPerChunk);
    for (std::int64_t event = chunk * kEventsPerChunk; event < end; ++event) {
      if (values[event] != static_cast<float>(values[event])) return 1.0;
    }
    return 0.0;
  };
  return run.sum((values.size() + kEventsPerChunk - 1) / kEventsPerChunk, count_inexact) > 0;
}

// Maps a part's local indices to each user's owner and row, and to global item indices.
struct IndexMaps {
  Buffer<IdLocation> users;
  Buffer<std::int32_t> items;
  Buffer<std::int32_t> user_counts;  // of events
};

template <class Real>
struct UntimedRow {
  std::int32_t user;
  std::int32_t item;
  Real value;
};

template <class Real>
struct TimedRow : UntimedRow<Real> {
  double time;
};

// Where the rows that arrive go. Values and times are null if they are not kept.
template <class Real>
struct Columns {
  std::int32_t* users;
  std::int32_t* items;
  Real* values;
  double* times;
};

template <class Real, bool kIsTimed>
class EventExchange {
 public:
  EventExchange(const Occurrences& rows, const IndexMaps& maps, const RankRanges& incoming, Columns<Real> columns,
                Run& run)
      : events_(rows.events),
        times_(rows.times),
        maps_(maps),
        columns_(columns),
        run_(run),
        n_ranks_(run.ranks().size()) {
    for (int rank = 0; rank < n_ranks_; ++rank) next_.push_back(incoming.begin(rank));
  }

  void exchange_all() {
    Ranks& ranks = run_.ranks();
    const std::int64_t size = events_.users.size();
    const std::int64_t round =
        kEventsPerChunk * std::min(kChunksPerThread * ranks.max(run_.threads()), kMaxChunksPerRound);
    sent_ = Buffer<Row>(std::min(round, size));
    const std::int64_t longest = ranks.max(size);
    for (std::int64_t begin = 0; begin < longest; begin += round) {
      run_.check_interrupt();
      const RankRanges outgoing = pack(std::min(begin, size), std::min(begin + round, size));
      const RankRanges incoming = ranks.receive_ranges(outgoing);
      if (incoming.total() > received_.size()) {
        received_ = {};
        received_ = Buffer<Row>(incoming.total() + (incoming.total() / 4));
      }
      ranks.alltoallv(sent_.data(), outgoing, received_.data(), incoming);
      unpack(incoming);
    }
  }

 private:
  using Row = std::conditional_t<kIsTimed, TimedRow<Real>, UntimedRow<Real>>;

  // A stable counting sort by owner.
  RankRanges pack(std::int64_t first, std::int64_t last) {
    const std::int64_t n_chunks = (last - first + kEventsPerChunk - 1) / kEventsPerChunk;
    // Each chunk has a counter for each rank, padded to whole cache lines (16 counters) to avoid false sharing.
    const std::int64_t stride = std::int64_t{n_ranks_ + 15} / 16 * 16;
    Buffer<std::int32_t> cursors(n_chunks * stride);
    const IdLocation* locations = maps_.users.data();
    const std::int32_t* items = maps_.items.data();
    Row* sent = sent_.data();
    const auto for_events = [&](const auto& visit) {
      run_.for_ranges(last - first, kEventsPerChunk, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
        const Events local = events_;  // a copy cannot alias what is written, so its pointers stay in registers
        std::int32_t* cursor = &cursors[begin / kEventsPerChunk * stride];
        for (std::int64_t event = first + begin; event < first + end; ++event) visit(local, event, cursor);
      });
    };
    for_events([=](const Events& events, std::int64_t event, std::int32_t* counts) {
      ++counts[locations[events.users[event]].rank];
    });
    std::vector<std::int64_t> sizes(n_ranks_);
    std::int32_t position = 0;
    for (int rank = 0; rank < n_ranks_; ++rank) {
      for (std::int64_t chunk = 0; chunk < n_chunks; ++chunk) {
        sizes[rank] += cursors[(chunk * stride) + rank];
        position += std::exchange(cursors[(chunk * stride) + rank], position);
      }
    }
    [[maybe_unused]] const auto times = times_;
    for_events([=](const Events& events, std::int64_t event, std::int32_t* cursor) {
      const IdLocation location = locations[events.users[event]];
      const UntimedRow<Real> row{location.row, items[events.items[event]], static_cast<Real>(value_of(events, event))};
      if constexpr (kIsTimed) {
        sent[cursor[location.rank]++] = {row, time_of(times, event)};
      } else {
        sent[cursor[location.rank]++] = row;
      }
    });
    return RankRanges(sizes);
  }

  void unpack(const RankRanges& incoming) {
    run_.for_ranges(incoming.total(), kEventsPerChunk, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (int rank = incoming.owner(begin); begin < end; ++rank) {
        const std::int64_t count = std::min(end, incoming.end(rank)) - begin;
        store(received_.data() + begin, count, next_[rank] + begin - incoming.begin(rank));
        begin += count;
      }
    });
    for (int rank = 0; rank < n_ranks_; ++rank) next_[rank] += incoming.size(rank);
  }

  void store(const Row* rows, std::int64_t count, std::int64_t offset) {
    const Columns<Real> to = columns_;
    for (std::int64_t row = 0; row < count; ++row) {
      to.users[offset + row] = rows[row].user;
      to.items[offset + row] = rows[row].item;
      if (to.values != nullptr) to.values[offset + row] = rows[row].value;
      if constexpr (kIsTimed) to.times[offset + row] = rows[row].time;
    }
  }

  const Events& events_;
  const Times& times_;
  const IndexMaps& maps_;
  Columns<Real> columns_;
  Run& run_;
  int n_ranks_;
  std::vector<std::int64_t> next_;  // where each rank's next event goes
  Buffer<Row> sent_;
  Buffer<Row> received_;
};

// The size of a part's index space. With no IdMap, the indices serve as the ids, and the size is the largest `used`
// among the ranks that have no IdMap.
std::int64_t index_count(const IdMap& ids, Span<const std::int32_t> indices, std::int32_t used, Ranks& ranks) {
  const std::int32_t without_ids = ranks.max(ids.size() == 0 && !indices.empty() ? used : 0);
  return ids.size() > 0 ? ids.size() : without_ids;
}

IndexMaps agree_on_ids(const Interactions& part, const IdMap* owned, LocalEvents& local, Run& run) {
  Ranks& ranks = run.ranks();
  const Events& events = part.events;
  const EventSummary own =
      check_local_events(events, part.user_ids.size(), part.item_ids.size(), Unknowns::kRefused, run);
  IndexMaps maps;

  const Buffer<std::int32_t> item_counts =
      count_indices(events.items, index_count(part.item_ids, events.items, own.n_items, ranks), run);
  const Numbering items = number_ids(part.item_ids, item_counts, "item", nullptr, run);
  local.item_ids = gather_ids(items.own, ranks);
  maps.items = Buffer<std::int32_t>(items.locations.size());
  std::transform(items.locations.begin(), items.locations.end(), maps.items.begin(), [&](IdLocation location) {
    return static_cast<std::int32_t>(items.owners.begin(location.rank) + location.row);
  });

  maps.user_counts = count_indices(events.users, index_count(part.user_ids, events.users, own.n_users, ranks), run);
  Numbering users = number_ids(part.user_ids, maps.user_counts, "user", owned, run);
  local.user_ids = users.own;
  local.owners = users.owners;
  maps.users = std::move(users.locations);
  return maps;
}

TimeKind agree_on_time_kind(const Interactions& part, Ranks& ranks) {
  const TimeKind own = part.occurrences.times.kind;
  const bool has_events = !part.events.users.empty();
  const TimeKind kind = ranks.max(has_events ? own : TimeKind::kNone);
  if (ranks.any(has_events && own != kind)) {
    throw std::invalid_argument("the parts must all have dates, all numbers for times, all an order, or all none");
  }
  return kind;
}

// Checks a part's occurrences, and counts each user's.
Buffer<std::int32_t> count_occurrences(const Occurrences& rows, const IndexMaps& maps, Run& run) {
  const auto n_users = static_cast<std::int32_t>(maps.user_counts.size());
  if (rows.events.users.empty() && rows.times.kind == TimeKind::kNone) return Buffer<std::int32_t>(n_users);
  check_events(rows.events, n_users, static_cast<std::int32_t>(maps.items.size()), Unknowns::kRefused, run);
  check_times(rows);
  Buffer<std::int32_t> counts = count_indices(rows.events.users, n_users, run);
  for (std::int32_t user = 0; user < n_users; ++user) {
    if (counts[user] > 0 && maps.user_counts[user] == 0) {
      throw std::invalid_argument("user index " + std::to_string(user) + " has occurrences, but no event");
    }
  }
  return counts;
}

bool are_same_arrays(const Events& left, const Events& right) {
  return left.users.data() == right.users.data() && left.users.size() == right.users.size() &&
         left.items.data() == right.items.data() && left.items.size() == right.items.size() &&
         left.values.size() == right.values.size() &&
         (left.values.empty() ||
          (left.values.floats() == right.values.floats() && left.values.doubles() == right.values.doubles()));
}

// `times` is null if they are not sent.
ReceivedRows send_rows(const Occurrences& rows, Span<const std::int32_t> user_counts, const IndexMaps& maps,
                       Buffer<double>* times, Run& run) {
  Ranks& ranks = run.ranks();
  std::vector<std::int64_t> outgoing(ranks.size());
  for (std::int64_t user = 0; user < user_counts.size(); ++user) outgoing[maps.users[user].rank] += user_counts[user];
  const RankRanges incoming = ranks.receive_ranges(RankRanges(outgoing));
  const bool has_values = ranks.any(!rows.events.values.empty());
  const bool has_doubles = ranks.any(needs_doubles(rows.events.values, run));
  ReceivedRows local;
  local.size = incoming.total();
  // Bytes for each event: two int32 indices, a float or double value, and perhaps a double time.
  require_memory(static_cast<double>(local.size) * ((has_doubles ? 16 : 12) + (times != nullptr ? 8 : 0)),
                 "this rank's share of " + std::to_string(local.size) + " events");
  local.users = Buffer<std::int32_t>(local.size);
  local.items = Buffer<std::int32_t>(local.size);
  const auto deliver = [&](auto* values) {
    using Real = std::remove_pointer_t<decltype(values)>;
    Columns<Real> columns{local.users.data(), local.items.data(), values, nullptr};
    if (times == nullptr) {
      EventExchange<Real, false>(rows, maps, incoming, columns, run).exchange_all();
      return;
    }
    *times = Buffer<double>(local.size);
    columns.times = times->data();
    EventExchange<Real, true>(rows, maps, incoming, columns, run).exchange_all();
  };
  if (has_doubles) {
    local.doubles = Buffer<double>(local.size);
    deliver(local.doubles.data());
  } else {
    if (has_values) local.floats = Buffer<float>(local.size);
    deliver(local.floats.data());
  }
  return local;
}

}  // namespace

Events ReceivedRows::events() const { return {users, items, floats.empty() ? RealSpan(doubles) : RealSpan(floats)}; }

Interactions LocalEvents::view() const {
  Occurrences rows{{}, {time_kind, {}, times}, duplicates};
  if (occurrences || time_kind != TimeKind::kNone) rows.events = occurrences ? occurrences->events() : events();
  return {events(), user_ids, item_ids, rows, are_counts};
}

LocalEvents distribute_events(const Interactions& part, const IdMap* owned, Run& run) {
  Ranks& ranks = run.ranks();
  LocalEvents local;
  const IndexMaps maps = agree_on_ids(part, owned, local, run);
  const bool has_local_occurrences = !part.events.users.empty() && has_occurrences(part);
  const Occurrences rows = has_local_occurrences ? part.occurrences : Occurrences{part.events};
  local.are_counts = ranks.any(part.are_counts);
  local.duplicates = ranks.max(rows.duplicates);
  local.time_kind = agree_on_time_kind(part, ranks);
  Buffer<double>* times = has_times(local.time_kind) ? &local.times : nullptr;
  if (ranks.any(!are_same_arrays(rows.events, part.events))) {
    const Buffer<std::int32_t> counts = count_occurrences(rows, maps, run);
    local.occurrences = send_rows(rows, counts, maps, std::exchange(times, nullptr), run);
  } else {
    check_times(rows);
  }
  static_cast<ReceivedRows&>(local) = send_rows({part.events, rows.times}, maps.user_counts, maps, times, run);
  return local;
}

}  // namespace parlearn::detail
