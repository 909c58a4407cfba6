#pragma once
#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace parlearn::detail {

/// A WordTable uses the lower half of the bits, and leaves the upper half to share words out among tables.
inline std::uint64_t hash_of_word(std::string_view word) { return std::hash<std::string_view>()(word); }

/// Counts words, and numbers them as they come. It is an open-addressing table, at most half full.
class WordTable {
 public:
  static constexpr std::int32_t kAbsent = -1;

  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(entries_.size()); }
  [[nodiscard]] std::int64_t count(std::int32_t index) const { return entries_[index].count; }
  [[nodiscard]] std::string_view word(std::int32_t index) const {
    const std::size_t begin = index == 0 ? 0 : entries_[index - 1].end;
    return {characters_.data() + begin, entries_[index].end - begin};
  }
  /// Estimates the memory in bytes. A word has a 16-byte entry and two to four 8-byte slots, and vectors have spare
  /// capacity.
  [[nodiscard]] std::size_t bytes() const { return (56 * entries_.size()) + (2 * characters_.size()); }

  [[nodiscard]] std::int32_t find(std::string_view word, std::uint64_t hash) const {
    return slots_.empty() ? kAbsent : slots_[position(word, hash)].index;
  }

  /// Returns the word's number.
  std::int32_t add(std::string_view word, std::uint64_t hash, std::int64_t count) {
    if (2 * entries_.size() >= slots_.size()) grow();
    Slot& slot = slots_[position(word, hash)];
    if (slot.index == kAbsent) {
      characters_ += word;
      entries_.push_back({characters_.size(), 0});
      slot = {static_cast<std::uint32_t>(hash), size() - 1};
    }
    entries_[slot.index].count += count;
    return slot.index;
  }

  /// Keeps the memory.
  void clear() {
    std::fill(slots_.begin(), slots_.end(), Slot());
    entries_.clear();
    characters_.clear();
  }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::int32_t index = kAbsent;
  };
  struct WordEntry {
    std::size_t end;  // in characters_
    std::int64_t count;
  };

  [[nodiscard]] std::size_t position(std::string_view sought, std::uint64_t hash) const {
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t at = hash & mask;; at = (at + 1) & mask) {
      const Slot slot = slots_[at];
      if (slot.index == kAbsent || (slot.hash == static_cast<std::uint32_t>(hash) && word(slot.index) == sought)) {
        return at;
      }
    }
  }

  void grow() {
    std::vector<Slot> larger(std::max<std::size_t>(16, 2 * slots_.size()));
    const std::size_t mask = larger.size() - 1;
    for (const Slot slot : slots_) {
      if (slot.index == kAbsent) continue;
      std::size_t at = slot.hash & mask;
      while (larger[at].index != kAbsent) at = (at + 1) & mask;
      larger[at] = slot;
    }
    slots_.swap(larger);
  }

  std::vector<Slot> slots_;
  std::vector<WordEntry> entries_;
  std::string characters_;
};

}  // namespace parlearn::detail
