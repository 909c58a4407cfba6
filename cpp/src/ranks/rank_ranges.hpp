#pragma once
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace parlearn::detail {

/// Consecutive ranges of some things, one for each rank. A range may be empty.
class RankRanges {
 public:
  RankRanges() = default;
  explicit RankRanges(const std::vector<std::int64_t>& sizes) : cuts_(sizes.size() + 1) {
    std::partial_sum(sizes.begin(), sizes.end(), cuts_.begin() + 1);
  }

  [[nodiscard]] std::int64_t begin(int rank) const { return cuts_[rank]; }
  [[nodiscard]] std::int64_t end(int rank) const { return cuts_[rank + 1]; }
  [[nodiscard]] std::int64_t size(int rank) const { return end(rank) - begin(rank); }
  [[nodiscard]] std::int64_t total() const { return cuts_.back(); }
  [[nodiscard]] int owner(std::int64_t index) const {
    return static_cast<int>(std::upper_bound(cuts_.begin(), cuts_.end(), index) - cuts_.begin()) - 1;
  }

 private:
  std::vector<std::int64_t> cuts_{0};
};

}  // namespace parlearn::detail
