// A radix-partitioned hash aggregation: rows go to buckets by a hash of their pair, and each bucket's table fits the
// cache.
#include "events/merged_pairs.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/buckets.hpp"
#include "events/event_checks.hpp"
#include "events/times.hpp"

namespace parlearn::detail {
namespace {

constexpr std::array<const char*, 5> kDuplicatesNames{"auto", "last", "sum", "error", "mean"};
// An entry is 24 bits of its pair's hash, above its row plus 1. So 0 is an empty slot.
constexpr unsigned kRowBits = 40;
constexpr std::uint64_t kRowMask = (std::uint64_t{1} << kRowBits) - 1;
constexpr std::int64_t kRankBlock = 64;

// MurmurHash3's finaliser.
std::uint64_t hash_pair(std::int32_t user, std::int32_t item) {
  std::uint64_t bits = (static_cast<std::uint64_t>(user) << 32U) | static_cast<std::uint32_t>(item);
  bits = (bits ^ (bits >> 33U)) * 0xFF51AFD7ED558CCD;
  bits = (bits ^ (bits >> 33U)) * 0xC4CEB9FE1A85EC53;
  return bits ^ (bits >> 33U);
}

std::int64_t row_of_entry(std::uint64_t entry) { return static_cast<std::int64_t>(entry & kRowMask) - 1; }

// Two consecutive rows of one pair. A bucket numbers its repeated pairs from 0, as it meets them.
struct Repeat {
  std::int64_t earlier;
  std::int64_t row;
  std::int64_t pair;
};

class PairBuckets {
 public:
  PairBuckets(const Events& rows, Run& run) : rows_(rows), entries_(rows.users.size()), tables_(run.threads()) {
    const std::int64_t size = rows.users.size();
    const std::uint64_t buckets = bucket_count(2 * size);
    const auto for_rows = [users = rows.users.data(), items = rows.items.data(), size, buckets](std::int64_t chunk,
                                                                                                const auto& visit) {
      const std::int64_t end = chunk_end(chunk, size);
      for (std::int64_t row = chunk * kChunkEntries; row < end; ++row) {
        const std::uint64_t hash = hash_pair(users[row], items[row]);
        visit(((hash & 0xFFFFFFFF) * buckets) >> 32U, (hash & ~kRowMask) | static_cast<std::uint64_t>(row + 1));
      }
    };
    const auto count = [&](std::int64_t chunk, std::int64_t* counts) {
      for_rows(chunk, [=](std::uint64_t bucket, std::uint64_t /*entry*/) { ++counts[bucket]; });
    };
    const auto scatter = [&, entries = entries_.data()](std::int64_t chunk, std::int64_t* cursors) {
      for_rows(chunk, [=](std::uint64_t bucket, std::uint64_t entry) { entries[cursors[bucket]++] = entry; });
    };
    starts_ = scatter_into_buckets(chunk_count(size), static_cast<std::int64_t>(buckets), count, scatter, run);
  }

  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(starts_.size()) - 1; }

  // Calls visit(repeat) for each of a bucket's, in the order of the rows.
  template <class Visit>
  void for_repeats(std::int64_t bucket, int thread, const Visit& visit) {
    const std::int64_t begin = starts_[bucket];
    const std::int64_t end = starts_[bucket + 1];
    Table& table = tables_[thread];
    // A bucket that is far above the mean owes it to a few pairs with many rows.
    const std::int64_t expected = std::min(end - begin, 2 * entries_.size() / size());
    std::uint64_t capacity = 2;
    while (capacity < 2 * static_cast<std::uint64_t>(expected)) capacity *= 2;
    table.entries.assign(capacity, 0);
    table.pairs.assign(capacity, -1);
    std::uint64_t n_filled = 0;
    std::int32_t n_pairs = 0;
    for (std::int64_t place = begin; place < end; ++place) {
      const std::uint64_t entry = entries_[place];
      const std::uint64_t slot = find(table, entry);
      const std::uint64_t earlier = std::exchange(table.entries[slot], entry);
      if (earlier != 0) {
        if (table.pairs[slot] < 0) table.pairs[slot] = n_pairs++;
        visit(Repeat{row_of_entry(earlier), row_of_entry(entry), table.pairs[slot]});
      } else if (2 * ++n_filled > table.entries.size()) {
        table = doubled(table);
      }
    }
  }

 private:
  struct alignas(64) Table {
    std::vector<std::uint64_t> entries;  // each pair's last so far
    std::vector<std::int32_t> pairs;
  };

  // The slot of the entry's pair, or an empty one.
  [[nodiscard]] std::uint64_t find(const Table& table, std::uint64_t entry) const {
    const std::uint64_t mask = table.entries.size() - 1;
    std::uint64_t slot = (entry >> kRowBits) & mask;
    while (table.entries[slot] != 0 && !is_same_pair(table.entries[slot], entry)) slot = (slot + 1) & mask;
    return slot;
  }

  [[nodiscard]] Table doubled(const Table& table) const {
    const std::size_t capacity = table.entries.size();
    Table larger{std::vector<std::uint64_t>(2 * capacity), std::vector<std::int32_t>(2 * capacity, -1)};
    for (std::size_t from = 0; from < capacity; ++from) {
      if (table.entries[from] == 0) continue;
      const std::uint64_t slot = find(larger, table.entries[from]);
      larger.entries[slot] = table.entries[from];
      larger.pairs[slot] = table.pairs[from];
    }
    return larger;
  }

  [[nodiscard]] bool is_same_pair(std::uint64_t left, std::uint64_t right) const {
    if ((left ^ right) > kRowMask) return false;
    const std::int64_t first = row_of_entry(left);
    const std::int64_t second = row_of_entry(right);
    return rows_.users[first] == rows_.users[second] && rows_.items[first] == rows_.items[second];
  }

  Events rows_;
  Buffer<std::uint64_t> entries_;
  std::vector<std::int64_t> starts_;
  std::vector<Table> tables_;
};

// What a repeated pair's last row is given.
struct MergedValue {
  std::int64_t row;
  double value;
};

struct FoundRepeats {
  Buffer<std::uint8_t> is_replaced;              // by a later row
  std::vector<std::vector<MergedValue>> values;  // of each bucket
  std::int64_t first;
};

FoundRepeats find_repeats(const Occurrences& rows, Run& run) {
  struct Aggregate {
    std::int64_t last;
    std::int64_t count;
    std::uint64_t latest;
    double value;
  };
  const Events& events = rows.events;
  const bool adds = rows.duplicates == Duplicates::kSum || rows.duplicates == Duplicates::kMean;
  PairBuckets buckets(events, run);
  FoundRepeats found{Buffer<std::uint8_t>(events.users.size()), std::vector<std::vector<MergedValue>>(buckets.size()),
                     0};
  std::vector<std::int64_t> firsts(buckets.size(), events.users.size());
  run.for_each(buckets.size(), [&](std::int64_t bucket, int thread) {
    std::vector<Aggregate> pairs;
    buckets.for_repeats(bucket, thread, [&](const Repeat& repeat) {
      if (pairs.empty()) firsts[bucket] = repeat.row;
      if (repeat.pair == static_cast<std::int64_t>(pairs.size())) {
        pairs.push_back({0, 1, adds ? 0 : time_key(rows.times, repeat.earlier), value_of(events, repeat.earlier)});
      }
      found.is_replaced[repeat.earlier] = 1;
      Aggregate& pair = pairs[repeat.pair];
      pair.last = repeat.row;
      ++pair.count;
      if (adds) {
        pair.value += value_of(events, repeat.row);
      } else if (const std::uint64_t time = time_key(rows.times, repeat.row); time >= pair.latest) {
        pair.latest = time;
        pair.value = value_of(events, repeat.row);
      }
    });
    found.values[bucket].reserve(pairs.size());
    for (const Aggregate& pair : pairs) {
      const double divisor = rows.duplicates == Duplicates::kMean ? static_cast<double>(pair.count) : 1;
      found.values[bucket].push_back({pair.last, pair.value / divisor});
    }
  });
  found.first = *std::min_element(firsts.begin(), firsts.end());
  return found;
}

}  // namespace

std::optional<MergedPairs> merge_rows(const Occurrences& rows, Run& run) {
  const std::int64_t size = rows.events.users.size();
  require_memory(17 * static_cast<double>(size), "merging the repeated pairs of " + std::to_string(size) + " rows");
  const FoundRepeats found = find_repeats(rows, run);
  if (found.first == size) return std::nullopt;

  const std::uint8_t* is_replaced = found.is_replaced.data();
  const auto kept_in = [=](std::int64_t begin, std::int64_t end) {
    return end - begin - std::accumulate(is_replaced + begin, is_replaced + end, 0);
  };
  Buffer<std::int64_t> kept_before(((size + kRankBlock - 1) / kRankBlock) + 1);  // each block of rows
  run.for_ranges(kept_before.size() - 1, kChunkEntries / kRankBlock,
                 [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                   for (std::int64_t block = begin; block < end; ++block) {
                     kept_before[block + 1] = kept_in(block * kRankBlock, std::min(size, (block + 1) * kRankBlock));
                   }
                 });
  std::partial_sum(kept_before.begin(), kept_before.end(), kept_before.begin());
  const std::int64_t n_pairs = kept_before[kept_before.size() - 1];

  MergedPairs pairs{Buffer<std::int32_t>(n_pairs), Buffer<std::int32_t>(n_pairs), Buffer<double>(n_pairs), found.first};
  run.for_ranges(size, kChunkEntries, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    const Events local = rows.events;  // a copy cannot alias what is written, so its pointers stay in registers
    std::int64_t place = kept_before[begin / kRankBlock];
    for (std::int64_t row = begin; row < end; ++row) {
      if (is_replaced[row] != 0) continue;
      pairs.users[place] = local.users[row];
      pairs.items[place] = local.items[row];
      pairs.values[place++] = value_of(local, row);
    }
  });
  run.for_each(static_cast<std::int64_t>(found.values.size()), [&](std::int64_t bucket, int /*thread*/) {
    for (const MergedValue& merged : found.values[bucket]) {
      const std::int64_t block = merged.row / kRankBlock;
      pairs.values[kept_before[block] + kept_in(block * kRankBlock, merged.row)] = merged.value;
    }
  });
  return pairs;
}

void clip_negative_counts(Span<double> totals) {
  std::replace_if(totals.begin(), totals.end(), [](double total) { return total < 0; }, 0);
}

std::string show_pair(const IdMap& user_ids, std::int32_t user, const IdMap& item_ids, std::int32_t item) {
  const auto show = [](const IdMap& ids, std::int32_t index) {
    if (ids.size() == 0) return std::to_string(index);
    return ids.is_text() ? '"' + std::string(ids.text(index)) + '"' : std::to_string(ids.integer(index));
  };
  return "user " + show(user_ids, user) + " and item " + show(item_ids, item);
}

void refuse_repeats(const std::string& first_pair, std::int64_t n_rows) {
  throw std::invalid_argument("the pair of " + first_pair +
                              " occurs more than once (duplicate rows: " + std::to_string(n_rows) + ")");
}

Buffer<std::int64_t> number_pairs(const Events& rows, Run& run) {
  Buffer<std::int64_t> numbers(rows.users.size());  // at first, the pair's next row, or 0
  PairBuckets buckets(rows, run);
  run.for_each(buckets.size(), [&](std::int64_t bucket, int thread) {
    buckets.for_repeats(bucket, thread, [&](const Repeat& repeat) { numbers[repeat.earlier] = repeat.row; });
  });
  std::int64_t n_pairs = std::count(numbers.begin(), numbers.end(), 0);
  for (std::int64_t row = numbers.size() - 1; row >= 0; --row) {
    numbers[row] = numbers[row] == 0 ? --n_pairs : numbers[numbers[row]];
  }
  return numbers;
}

Duplicates duplicates_named(const std::string& name) {
  const auto* found = std::find(kDuplicatesNames.begin() + 1, kDuplicatesNames.end(), name);
  if (found == kDuplicatesNames.end()) {
    throw std::invalid_argument("duplicates must be last, sum, mean or error; got " + name);
  }
  return static_cast<Duplicates>(found - kDuplicatesNames.begin());
}

std::string name_of(Duplicates duplicates) { return kDuplicatesNames[static_cast<std::size_t>(duplicates)]; }

}  // namespace parlearn::detail
