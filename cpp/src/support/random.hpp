#pragma once
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace parlearn::detail {

/// What a stream is for. The numbers are part of every seeded result: add new ones at the end.
enum class Stream : std::uint8_t {
  kStart,
  kReinitialization,
  kBands,
  kBlockOrder,
  kHoldOut,
  kSynthetic,
  kStrata,
  kNegatives,
  kSeeding,
  kRefinement,
  kBatches,
  kKrylov,
  kSpectral,
  kProjection,
  kParts,
  kCoordinates,
  kDuals,
  kPairs,
  kPruning
};

/// SplitMix64 (Steele, Lea and Flood, 2014). A stream is keyed by the seed, its purpose and a row, pass or block,
/// never by a thread. The standard distributions are avoided because they differ between libraries.
class Random {
 public:
  Random(std::uint64_t seed, Stream purpose, std::uint64_t key = 0)
      : state_(mix(mix(mix(seed + kGolden) + static_cast<std::uint64_t>(purpose)) + key)) {}

  std::uint64_t next() { return mix(state_ += kGolden); }
  /// In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11U) * 0x1p-53; }
  /// In [0, bound).
  std::int64_t below(std::int64_t bound) { return static_cast<std::int64_t>(uniform() * static_cast<double>(bound)); }
  /// Standard normal, by Box and Muller's transform.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(6.283185307179586 * uniform());
  }
  /// 0 to size - 1 in random order.
  std::vector<std::int32_t> permutation(std::int32_t size) {
    std::vector<std::int32_t> order(size);
    std::iota(order.begin(), order.end(), 0);
    shuffle(order);
    return order;
  }
  template <class T>
  void shuffle(std::vector<T>& values) {
    for (auto last = static_cast<std::int64_t>(values.size()) - 1; last > 0; --last) {
      std::swap(values[last], values[below(last + 1)]);
    }
  }

 private:
  static constexpr std::uint64_t kGolden = 0x9E3779B97F4A7C15;
  static std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31U);
  }
  std::uint64_t state_;
};

}  // namespace parlearn::detail
