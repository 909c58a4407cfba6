#pragma once
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "support/random.hpp"

namespace parlearn::detail {

/// Splits `total` in proportion to positive `weights`, no share above `cap`. Share i is offsets i to i + 1.
std::vector<std::int64_t> apportion(const std::vector<double>& weights, std::int64_t total, std::int64_t cap);

/// Draws indices without replacement, each in proportion to its weight among those left.
class DistinctSampler {
 public:
  /// One thread's working memory.
  struct alignas(64) Scratch {
    std::vector<std::int32_t> drawn;
    std::vector<bool> taken;
    std::vector<std::pair<double, std::int32_t>> arrivals;
  };

  explicit DistinctSampler(std::vector<double> weights);
  /// Leaves `count` indices in scratch.drawn.
  void draw(std::int64_t count, Random& random, Scratch& scratch) const;

 private:
  std::vector<double> weights_;
  // Walker's alias table: slot i yields i with probability keep_[i], else alias_[i].
  std::vector<double> keep_;
  std::vector<std::int32_t> alias_;
};

/// A random permutation of [0, size) with no table, so that any thread can ask for any position.
class Shuffle {
 public:
  Shuffle(std::int64_t size, Random random);
  std::int64_t operator()(std::int64_t index) const;

 private:
  std::uint64_t size_;
  unsigned bits_ = 1;
  std::array<std::uint64_t, 4> keys_{};
};

}  // namespace parlearn::detail
