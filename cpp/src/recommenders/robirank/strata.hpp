#pragma once
// Negative sampling under stratified SGD. The items are partitioned into groups, and the worker that holds a group
// draws its negative samples, or "rivals", from that group alone, so it owns every row that it updates. The partition
// is drawn again in each pass, or some pairs of items would never be compared.
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "kernels/robirank_api.hpp"
#include "parlearn/views.hpp"
#include "support/random.hpp"

namespace parlearn::detail {

/// The negative samples that a tile's users share, with their importance weights.
struct Rivals {
  std::vector<std::int32_t> items;
  std::vector<float> weights;
};

class Strata {
 public:
  /// Items with a count of 0 take no part, and their group is -1. Items are drawn in proportion to
  /// count^negative_sampling_exponent, and weighted by the inverse. This lowers the variance, since popular items
  /// outrank a target most often.
  explicit Strata(Span<const std::int32_t> item_counts, double negative_sampling_exponent = 0.3);

  [[nodiscard]] std::int64_t n_items() const { return static_cast<std::int64_t>(items_.size()); }
  [[nodiscard]] Span<const std::int32_t> group_of_item() const { return group_of_item_; }

  /// Splits the items at random into groups of nearly equal size, which must be at least 2.
  /// Ranks with the same counts and seed get the same groups.
  void partition(std::int32_t n_groups, std::uint64_t seed, Run& run);

  /// Makes a group's next draws, and writes each rival's place into its state. For a target in the group, a sum
  /// over the other rivals, by their weights, is an unbiased estimate of the sum over all other items.
  void draw(std::int32_t group, std::int64_t draws, kernels::RankRow* states, Rivals& rivals);

  /// Takes the places out of the states again.
  static void release(const Rivals& rivals, kernels::RankRow* states);

 private:
  struct TableEntry {
    std::int32_t item;
    float share;  // 1 / the item's copies in the table
  };
  struct alignas(64) Group {
    std::vector<TableEntry> table;  // drawn in a cycle, so that all are drawn equally often
    std::size_t next = 0;
    double importance_weight = 0;  // other items, for each other member
  };

  std::vector<std::int32_t> items_;
  std::vector<std::int32_t> n_copies_;  // of each of items_
  std::vector<std::int32_t> group_of_item_;
  std::vector<Group> groups_;
};

}  // namespace parlearn::detail
