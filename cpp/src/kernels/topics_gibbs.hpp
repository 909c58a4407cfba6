#pragma once
// F+LDA (Yu, Hsieh, Yun, Vishwanathan and Dhillon, 2015), word by word. With the occurrence itself left out,
//   p_t = (n_dt + alpha_t) q_t,    q_t = (n_wt + beta) / (n_t + V beta).
// A document with a row of counts takes a vector scan of p. One with a list of its occurrences' topics takes the sum
// of q over that list, and the F+tree for alpha_t q_t. The present topic is the first outcome of each draw, so an
// occurrence that keeps it needs no search and changes no count, and the processor can overlap it with the next.
#include "kernels/simd.hpp"
#include "kernels/topics_api.hpp"

namespace parlearn::kernels {
namespace {
namespace gibbs {

using Counts = std::int32_t __attribute__((vector_size(4 * kLanes)));
using Counts4 = std::int32_t __attribute__((vector_size(16)));

inline constexpr std::int64_t kScanWidth = 4 * kLanes;

inline Vec load_counts(const std::int32_t* from) {
  Counts counts;
  __builtin_memcpy(&counts, from, sizeof counts);
  return __builtin_convertvector(counts, Vec);
}

inline Vec load_counts(const std::uint16_t* from) { return load_signed_words(from); }

template <int... Lane>
struct LaneList {
  static Counts numbers() { return Counts{Lane...}; }

  template <int Shift>
  static Vec prefix_sums(Vec value) {
    if constexpr (Shift < kLanes) {
#ifdef __clang__
      return prefix_sums<2 * Shift>(value + __builtin_shufflevector(Vec{}, value, (kLanes + Lane - Shift)...));
#else
      return prefix_sums<2 * Shift>(value + __builtin_shuffle(Vec{}, value, Counts{(kLanes + Lane - Shift)...}));
#endif
    } else {
      return value;
    }
  }
};
#ifdef __AVX512F__
using Lanes = LaneList<0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15>;
#elif defined(__AVX2__)
using Lanes = LaneList<0, 1, 2, 3, 4, 5, 6, 7>;
#else
using Lanes = LaneList<0, 1, 2, 3>;
#endif

/// Writes one entry by a whole vector, since a vector load stalls on a narrower store that is still in flight.
inline void set_entry(float* values, std::int64_t index, float value) {
  float* const vector = values + (index & -kLanes);
  store(vector, Lanes::numbers() == static_cast<std::int32_t>(index & (kLanes - 1)) ? broadcast(value) : load(vector));
}

/// An F+tree over alpha_t q_t, with two levels of about sqrt(K) children so that a leaf changes in O(1). Leaf t is
/// under node t mod `fan_out`. Sums are doubles and are rebuilt for each block, so adding differences does not drift.
class FTree {
 public:
  FTree(const float* alpha, const float* q, std::int64_t size) : alpha_(alpha), q_(q), size_(size) {
    while (fan_out_ * fan_out_ < size) fan_out_ *= 2;
  }

  [[nodiscard]] double total() const { return total_; }
  [[nodiscard]] double leaf(std::int64_t topic) const { return double{alpha_[topic]} * q_[topic]; }

  void rebuild() {
    Doubles all{};
    for (std::int64_t node = 0; node < fan_out_; node += kLanes) {
      Vec sums{};
      for (std::int64_t at = node; at < size_; at += fan_out_) sums += load(alpha_ + at) * load(q_ + at);
      float lanes[kLanes];
      store(lanes, sums);
      for (std::int64_t half = 0; half < kLanes; half += kDoubleLanes) {
        store(nodes_ + node + half, load_doubles(lanes + half));
        all += load_doubles(lanes + half);
      }
    }
    total_ = sum(all);
  }

  /// Call it before q_t takes the value.
  void change(std::int64_t topic, float value) {
    const double difference = alpha_[topic] * (double{value} - q_[topic]);
    nodes_[topic & (fan_out_ - 1)] += difference;
    total_ += difference;
  }

  [[nodiscard]] std::int64_t find(double target) const {
    std::int64_t topic = 0;
    for (; topic + 1 < fan_out_ && target >= nodes_[topic]; ++topic) target -= nodes_[topic];
    for (; topic + fan_out_ < size_ && target >= leaf(topic); topic += fan_out_) target -= leaf(topic);
    return topic;
  }

 private:
  const float* alpha_;
  const float* q_;
  std::int64_t size_;
  std::int64_t fan_out_ = 16;
  double total_ = 0;
  double nodes_[256] = {};
};

/// `Count` is the type of a document's row. `Stride` is the block's, or 0 for any.
template <class Count, bool HasLists, std::int64_t Stride>
class Sampler {
 public:
  explicit Sampler(const GibbsBlock& block)
      : block_(block),
        q_(block.scratch),
        inverses_(block.scratch + block.stride),
        state_(block.seed),
        tree_(block.alpha, q_, block.stride) {}

  [[gnu::always_inline]] void run() {
    for (std::int64_t topic = 0; topic < stride(); ++topic) {
      inverses_[topic] = topic < block_.n_topics ? inverse_of(block_.totals[topic]) : 0;
    }
    Occurrence* first = block_.occurrences;
    bool holds_word = true;  // is q more than beta / (n_t + V beta)?
    for (const WordRun* run = block_.runs; run != block_.runs + block_.n_runs; first += run++->size) {
      std::int32_t* const state = block_.words + run->state;
      prefetch(block_.words + run[2].state, run[2].is_list ? 16 : stride());
      counts_ = run->is_list ? block_.word_counts : state;
      if (holds_word || !run->is_list) load_row();
      holds_word = !run->is_list;
      if (run->is_list) load_list(state);
      for (Occurrence* at = first; at != first + run->size; ++at) {
        const Occurrence& later = at[kGibbsLookahead];
        prefetch(document_of(later), HasLists && later.length != 0 ? later.length : stride());
        if (block_.initializes) {
          add(*at, static_cast<std::int64_t>(((next() >> 32U) * block_.n_topics) >> 32U));
        } else {
          resample(*at);
        }
      }
      if (run->is_list) store_list(state, first, run->size);
    }
  }

 private:
  [[nodiscard]] std::int64_t stride() const { return Stride != 0 ? Stride : block_.stride; }
  [[nodiscard]] std::int32_t* document_of(const Occurrence& at) const {
    return block_.documents + (4 * std::int64_t{at.document});
  }
  [[nodiscard]] Count* row_of(const Occurrence& at) const { return reinterpret_cast<Count*>(document_of(at)); }
  [[nodiscard]] float inverse_of(std::int64_t total) const { return 1 / (static_cast<float>(total) + block_.beta_sum); }

  // The hardware follows a longer row by itself.
  static void prefetch(const std::int32_t* first, std::int64_t size) {
    for (std::int64_t at = 0; at < smaller<std::int64_t>(size, 128); at += 16) __builtin_prefetch(first + at);
  }

  // SplitMix64, as in support/random.hpp.
  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
    return (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
  }
  float uniform() { return static_cast<float>(static_cast<std::int32_t>(next() >> 40U)) * 0x1p-24F; }

  void set_q(std::int64_t topic, float value) {
    if constexpr (HasLists) tree_.change(topic, value);
    set_entry(q_, topic, value);
  }
  void refresh(std::int64_t topic) {
    set_q(topic, (static_cast<float>(counts_[topic]) + block_.beta) * inverses_[topic]);
  }

  void load_row() {
    for (std::int64_t at = 0; at < stride(); at += kLanes) {
      store(q_ + at, (load_counts(counts_ + at) + block_.beta) * load(inverses_ + at));
    }
    if constexpr (HasLists) tree_.rebuild();
  }

  void load_list(const std::int32_t* list) {
    for (std::int64_t pair = 0; pair < list[0]; ++pair) {
      counts_[list[1 + (2 * pair)]] = list[2 + (2 * pair)];
      refresh(list[1 + (2 * pair)]);
    }
  }

  // The word's topics are among those that it had, and those that these occurrences now have.
  void store_list(std::int32_t* list, const Occurrence* occurrences, std::int64_t size) {
    std::int32_t* end = list + 1;
    const auto keep = [&](std::int32_t topic) {
      if (counts_[topic] == 0) return;
      *end++ = topic;
      *end++ = counts_[topic];
      counts_[topic] = 0;
      refresh(topic);
    };
    for (std::int64_t pair = 0; pair < list[0]; ++pair) keep(list[1 + (2 * pair)]);
    for (std::int64_t at = 0; at < size; ++at) keep(occurrences[at].topic);
    list[0] = static_cast<std::int32_t>((end - list) / 2);
  }

  [[gnu::always_inline]] void count(const Occurrence& at, std::int64_t topic, std::int32_t change) {
    if (!HasLists || at.length == 0) row_of(at)[topic] = static_cast<Count>(row_of(at)[topic] + change);
    counts_[topic] += change;
    inverses_[topic] = inverse_of(block_.totals[topic] += change);
    refresh(topic);
  }

  [[gnu::always_inline]] void add(Occurrence& at, std::int64_t topic) {
    count(at, topic, at.weight);
    at.topic = static_cast<std::uint16_t>(topic);
    if (HasLists && at.length != 0) {
      document_of(at)[at.slot] = static_cast<std::int32_t>((std::uint32_t{at.weight} << 16U) | at.topic);
    }
  }

  // p of the occurrence's own topic, which its document has `in_document` of.
  [[nodiscard]] float own_mass(const Occurrence& at, std::int32_t in_document) const {
    return (static_cast<float>(in_document - at.weight) + block_.alpha[at.topic]) *
           (static_cast<float>(counts_[at.topic] - at.weight) + block_.beta) *
           inverse_of(block_.totals[at.topic] - at.weight);
  }

  [[gnu::always_inline]] void resample(Occurrence& at) {
    const std::int64_t old = at.topic;
    const float old_q = q_[old];
    set_q(old, 0);
    const std::int64_t topic = HasLists && at.length != 0 ? draw_from_list(at) : draw_from_row(at);
    // Rounding can lead a search to an entry with no mass, about once in 10^7 draws.
    if (topic < 0 || q_[topic] == 0) {
      set_q(old, old_q);
    } else {
      count(at, old, -at.weight);
      add(at, topic);
    }
  }

  // Adds up p in four vectors, whose lanes each take every kScanWidth-th topic.
  template <class Alpha>
  [[gnu::always_inline]] void scan(const Count* row, const Alpha& alpha_at, Vec (&sums)[4]) const {
    const auto weights = [&](std::int64_t topic) { return load_counts(row + topic) + alpha_at(topic); };
    for (std::int64_t part = 0; part < 4; ++part) sums[part] = weights(part * kLanes) * load(q_ + (part * kLanes));
    for (std::int64_t first = kScanWidth; first < stride(); first += kScanWidth) {
      for (std::int64_t part = 0; part < 4; ++part) {
        sums[part] += weights(first + (part * kLanes)) * load(q_ + first + (part * kLanes));
      }
    }
  }

  // Both draws give -1 for the occurrence's own topic.
  [[gnu::always_inline]] std::int64_t draw_from_row(const Occurrence& at) {
    const Count* const row = row_of(at);
    const float* const alpha = block_.alpha;
    Vec sums[4];
    if (Stride == 0 && block_.is_symmetric) {
      scan(row, [same = broadcast(alpha[0])](std::int64_t /*topic*/) { return same; }, sums);
    } else {
      scan(row, [alpha](std::int64_t topic) { return load(alpha + topic); }, sums);
    }
    const Vec half = sums[0] + sums[1];
    const Vec lanes = half + (sums[2] + sums[3]);
    const float own = own_mass(at, row[at.topic]);
    const float share = uniform();
    float target = (share * sum(lanes)) - ((1 - share) * own);
    if (target < 0) return -1;

    // The lane, then which of the four sums, then the term of that sum.
    const Vec through = Lanes::prefix_sums<1>(lanes);
    const std::int64_t lane = __builtin_ctzll(lanes_at_least(through, broadcast(target)) | (1U << (kLanes - 1)));
    const Vec rest = target - (through - lanes);
    const Vec three = half + sums[2];
    const Counts parts = (rest >= sums[0]) + (rest >= half) + (rest >= three);
    std::int64_t topic = lane - (parts[lane] * kLanes);
    if (stride() == kScanWidth) return topic;
    target = (rest - (rest >= three ? three : rest >= half ? half : rest >= sums[0] ? sums[0] : Vec{}))[lane];
    std::int64_t passed = 0;
    for (std::int64_t term = topic; term + kScanWidth < stride(); term += kScanWidth) {
      target -= (static_cast<float>(row[term]) + alpha[term]) * q_[term];
      passed += target >= 0 ? kScanWidth : 0;
    }
    return topic + passed;
  }

  [[gnu::always_inline]] std::int64_t draw_from_list(const Occurrence& at) {
    const std::int32_t* const list = document_of(at);
    const auto q_of = [&](std::int64_t slot) { return q_[list[slot] & 0xFFFF]; };
    Vec4 sums{};
    Counts4 same{};
    for (std::int64_t slot = 0; slot < at.length; slot += 4) {
      Counts4 entries;
      __builtin_memcpy(&entries, list + slot, sizeof entries);
      const Counts4 weights = entries >> 16;
      same += ((entries & 0xFFFF) == at.topic) & weights;
      sums += __builtin_convertvector(weights, Vec4) * Vec4{q_of(slot), q_of(slot + 1), q_of(slot + 2), q_of(slot + 3)};
    }
    const float half = sums[0] + sums[1];
    const float three = half + sums[2];
    const float listed = three + sums[3];
    const float own = own_mass(at, same[0] + same[1] + same[2] + same[3]);
    const float share = uniform();
    float target = (share * (listed + static_cast<float>(tree_.total()))) - ((1 - share) * own);
    if (target < 0) return -1;
    if (target >= listed) return tree_.find(target - listed);

    const float before[4] = {0, sums[0], half, three};
    const std::int64_t lane = int{target >= sums[0]} + int{target >= half} + int{target >= three};
    target -= before[lane];
    std::int64_t passed = 0;
    for (std::int64_t slot = lane; slot + 4 < at.length; slot += 4) {
      target -= static_cast<float>(list[slot] >> 16) * q_of(slot);
      passed += target >= 0 ? 4 : 0;
    }
    return list[lane + passed] & 0xFFFF;
  }

  const GibbsBlock block_;
  float* q_;
  float* inverses_;                 // 1 / (n_t + V beta)
  std::int32_t* counts_ = nullptr;  // n_wt
  std::uint64_t state_;
  FTree tree_;
};

inline void sample(const GibbsBlock& block) {
  if (block.is_narrow && block.has_lists) {
    Sampler<std::uint16_t, true, 0>(block).run();
  } else if (block.is_narrow) {
    Sampler<std::uint16_t, false, 0>(block).run();
  } else if (block.has_lists) {
    Sampler<std::int32_t, true, 0>(block).run();
  } else if (block.stride == 64) {
    Sampler<std::int32_t, false, 64>(block).run();
  } else {
    Sampler<std::int32_t, false, 0>(block).run();
  }
}

}  // namespace gibbs
}  // namespace
}  // namespace parlearn::kernels
