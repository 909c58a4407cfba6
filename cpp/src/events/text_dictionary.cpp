#include "events/text_dictionary.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <limits>
#include <mutex>
#include <numeric>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/memory.hpp"

namespace parlearn::detail {
namespace {

// A string belongs to a shard by its hash, and each shard has its own lock, so threads seldom wait.
constexpr std::size_t kDictionaryShards = 64;
constexpr std::int64_t kProbeLookahead = 8;  // lookups whose cache misses overlap

struct Probe {
  const char* text;
  std::uint32_t length;
  std::uint32_t tag;  // the hash bits that did not choose the shard
  std::int32_t row;
};

struct SortKey {
  std::uint64_t prefix;  // the first bytes in which strings can differ, big-endian: most comparisons end here
  const char* text;
  std::uint32_t length;
  std::int32_t code;

  [[nodiscard]] std::string_view view() const { return {text, length}; }
  bool operator<(const SortKey& other) const {
    return prefix != other.prefix ? prefix < other.prefix : view() < other.view();
  }
};

std::uint64_t big_endian_prefix(std::string_view text) {
  std::uint64_t prefix = 0;
  for (std::size_t at = 0; at < sizeof(prefix); ++at) {
    prefix = (prefix << 8U) | (at < text.size() ? static_cast<std::uint8_t>(text[at]) : 0U);
  }
  return prefix;
}

// A merge sort, whose first runs are given by `starts`.
void sort_keys(Buffer<SortKey>& keys, const std::vector<std::int64_t>& starts, Run& run) {
  const std::string_view first = keys.empty() ? std::string_view() : keys[0].view();
  std::size_t shared = first.size();
  for (const SortKey& key : keys) {
    shared =
        std::mismatch(first.begin(), first.begin() + shared, key.text, key.text + key.length).first - first.begin();
  }
  const auto n_runs = static_cast<std::int64_t>(starts.size()) - 1;
  const auto at = [&](std::int64_t index) { return keys.begin() + starts[index]; };
  run.for_each(n_runs, [&](std::int64_t index, int /*thread*/) {
    std::for_each(at(index), at(index + 1),
                  [&](SortKey& key) { key.prefix = big_endian_prefix(key.view().substr(shared)); });
    std::sort(at(index), at(index + 1));
  });
  for (std::int64_t span = 1; span < n_runs; span *= 2) {
    run.for_ranges(n_runs, 2 * span, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      std::inplace_merge(at(begin), at(std::min(begin + span, end)), at(end));
    });
  }
}

}  // namespace

// Open addressing, at most half full. A string is stored after its length, so a hit costs two cache lines.
class TextDictionary::Shard {
 public:
  void encode(Span<const Probe> probes, std::atomic<std::int64_t>& n_codes, std::int32_t* codes) {
    const std::scoped_lock lock(mutex_);
    for (std::int64_t at = 0; at < probes.size(); ++at) {
      if (at + (2 * kProbeLookahead) < probes.size()) __builtin_prefetch(&home(probes[at + (2 * kProbeLookahead)].tag));
      if (at + kProbeLookahead < probes.size()) {
        __builtin_prefetch(texts_.data() + home(probes[at + kProbeLookahead].tag).start);
      }
      codes[probes[at].row] = code_of(probes[at], n_codes);
    }
  }

  [[nodiscard]] std::int64_t size() const { return size_; }

  // Frees the table. The keys point at this shard's strings.
  void take_keys(SortKey* keys) {
    for (const Slot& slot : std::exchange(slots_, {})) {
      if (slot.start == 0) continue;
      const std::string_view text = text_of(slot);
      *keys++ = {0, text.data(), static_cast<std::uint32_t>(text.size()), slot.code};
    }
  }

 private:
  struct Slot {
    std::uint64_t start = 0;  // of the string in texts_; 0 marks an empty slot
    std::uint32_t tag = 0;
    std::int32_t code = 0;
  };

  Slot& home(std::uint32_t tag) { return slots_[tag & (slots_.size() - 1)]; }

  [[nodiscard]] std::string_view text_of(const Slot& slot) const {
    std::uint32_t length = 0;
    std::memcpy(&length, &texts_[slot.start - sizeof(length)], sizeof(length));
    return {texts_.data() + slot.start, length};
  }

  std::int32_t code_of(const Probe& probe, std::atomic<std::int64_t>& n_codes) {
    const std::string_view text(probe.text, probe.length);
    std::uint32_t place = probe.tag;
    for (; home(place).start != 0; ++place) {
      if (home(place).tag == probe.tag && text_of(home(place)) == text) return home(place).code;
    }
    const std::int64_t code = n_codes++;
    if (code >= std::numeric_limits<std::int32_t>::max()) {
      throw std::invalid_argument("there are more than 2,147,483,647 distinct ids in a column");
    }
    std::array<char, sizeof(probe.length)> length{};
    std::memcpy(length.data(), &probe.length, length.size());
    texts_.append(length.data(), length.size()).append(text);
    home(place) = {texts_.size() - text.size(), probe.tag, static_cast<std::int32_t>(code)};
    if (2 * static_cast<std::size_t>(++size_) > slots_.size()) grow();
    return static_cast<std::int32_t>(code);
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.start == 0) continue;
      std::uint32_t place = slot.tag;
      while (home(place).start != 0) ++place;
      home(place) = slot;
    }
  }

  std::mutex mutex_;
  std::vector<Slot> slots_ = std::vector<Slot>(16);
  std::string texts_;
  std::int64_t size_ = 0;
};

TextDictionary::TextDictionary() : shards_(kDictionaryShards) {}
TextDictionary::~TextDictionary() = default;

void TextDictionary::encode(Span<const std::int32_t> offsets, const std::uint8_t* bytes, std::int32_t* codes) {
  constexpr std::int64_t kRowsAtOnce = 1 << 15;  // whose probes stay in cache
  const char* chars = reinterpret_cast<const char*>(bytes);
  const auto length_of = [&](std::int64_t row) { return static_cast<std::uint32_t>(offsets[row + 1] - offsets[row]); };
  const std::int64_t n_rows = offsets.size() - 1;
  std::vector<std::uint64_t> hashes(std::min(n_rows, kRowsAtOnce));
  std::vector<Probe> probes(hashes.size());
  for (std::int64_t first = 0; first < n_rows; first += kRowsAtOnce) {
    const std::int64_t end = std::min(n_rows, first + kRowsAtOnce);
    std::array<std::int64_t, kDictionaryShards + 2> starts{};
    for (std::int64_t row = first; row < end; ++row) {
      hashes[row - first] = std::hash<std::string_view>{}({chars + offsets[row], length_of(row)});
      ++starts[(hashes[row - first] % kDictionaryShards) + 2];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (std::int64_t row = first; row < end; ++row) {
      const std::uint64_t hash = hashes[row - first];
      probes[starts[(hash % kDictionaryShards) + 1]++] = {chars + offsets[row], length_of(row),
                                                          static_cast<std::uint32_t>(hash >> 32U),
                                                          static_cast<std::int32_t>(row)};
    }
    const std::size_t turn = 27 * calls_++;  // any odd step, so that threads start at different shards
    for (std::size_t step = 0; step < kDictionaryShards; ++step) {
      const std::size_t shard = (turn + step) % kDictionaryShards;
      shards_[shard].encode({probes.data() + starts[shard], starts[shard + 1] - starts[shard]}, size_, codes);
    }
  }
}

SortedTexts TextDictionary::take_sorted(Run& run) {
  std::vector<Shard> shards = std::exchange(shards_, std::vector<Shard>(kDictionaryShards));
  Buffer<SortKey> keys(size_.exchange(0));
  std::vector<std::int64_t> starts{0};
  for (const Shard& shard : shards) starts.push_back(starts.back() + shard.size());
  run.for_each(kDictionaryShards,
               [&](std::int64_t shard, int /*thread*/) { shards[shard].take_keys(keys.data() + starts[shard]); });
  sort_keys(keys, starts, run);

  SortedTexts sorted{std::vector<std::int64_t>(keys.size() + 1), {}, std::vector<std::int32_t>(keys.size())};
  for (std::int64_t at = 0; at < keys.size(); ++at) sorted.offsets[at + 1] = sorted.offsets[at] + keys[at].length;
  sorted.bytes.resize(sorted.offsets.back());
  run.for_ranges(keys.size(), 1 << 14, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t at = begin; at < end; ++at) {
      std::copy_n(keys[at].text, keys[at].length, sorted.bytes.data() + sorted.offsets[at]);
      sorted.places[keys[at].code] = static_cast<std::int32_t>(at);
    }
  });
  return sorted;
}

}  // namespace parlearn::detail
