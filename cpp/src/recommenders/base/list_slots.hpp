#pragma once
#include <cstdint>

#include "core/run.hpp"
#include "parlearn/recommender.hpp"

namespace parlearn::detail {

/// Gives every list a slot of full length, which any one thread may fill, and closes the gaps at the end.
class ListSlots {
 public:
  ListSlots(std::int64_t count, std::int64_t width, Run& run);

  [[nodiscard]] Span<const std::int32_t> items(std::int64_t list) const {
    return {lists_.items.data() + (list * width_), lists_.offsets[list + 1]};
  }
  [[nodiscard]] bool is_full(std::int64_t list) const { return lists_.offsets[list + 1] == width_; }
  void append(std::int64_t list, std::int32_t item, double score) {
    const std::int64_t place = (list * width_) + lists_.offsets[list + 1]++;
    lists_.items[place] = item;
    lists_.scores[place] = score;
  }
  /// Orders a list by falling score. Equal ones stay in order.
  void sort(std::int64_t list);

  /// Compacts the lists into the result. The caller sets its `cold` flags.
  Recommendations close_gaps(Run& run) &&;

 private:
  void resize(std::int64_t entries);

  std::int64_t count_;
  std::int64_t width_;
  Recommendations lists_;  // until the gaps close, its offsets hold the lengths
};

}  // namespace parlearn::detail
