#pragma once
// The stratified schedule's item groups. Whoever holds a group draws rivals from it alone, so that a user, an anchor
// and a rival all belong to one worker. Groups are dealt afresh each pass, or some items would never be compared.
#include <cstdint>
#include <vector>

#include "core/run.hpp"
#include "kernels/robirank_api.hpp"
#include "parlearn/views.hpp"
#include "support/random.hpp"

namespace parlearn::detail {

/// A tile's rivals.
struct Rivals {
  std::vector<std::int32_t> items;
  std::vector<float> weights;
};

class Strata {
 public:
  /// Items with a count of 0 take no part, and their group is -1. Popular items outrank an anchor most often, so
  /// drawing them more often, at less weight, lowers the variance: the draws follow count^ticket_exponent.
  explicit Strata(Span<const std::int32_t> item_counts, double ticket_exponent = 0.3);

  [[nodiscard]] std::int64_t n_items() const { return static_cast<std::int64_t>(items_.size()); }
  [[nodiscard]] Span<const std::int32_t> group_of_item() const { return group_of_item_; }

  /// Splits the items at random into groups of nearly equal size, which must be at least 2.
  /// Ranks with the same counts and seed get the same groups.
  void deal(std::int32_t n_groups, std::uint64_t seed, Run& run);

  /// Makes a group's next draws, and writes each rival's place into its state. For an anchor in the group, a sum
  /// over the other rivals, by their weights, is an unbiased estimate of the sum over all other items.
  void draw(std::int32_t group, std::int64_t draws, kernels::RankRow* states, Rivals& rivals);

  /// Takes the places out of the states again.
  static void release(const Rivals& rivals, kernels::RankRow* states);

 private:
  struct Ticket {
    std::int32_t item;
    float share;  // 1 / the item's tickets
  };
  struct alignas(64) Group {
    std::vector<Ticket> tickets;  // drawn in a cycle, so that all are drawn equally often
    std::size_t next = 0;
    double stands_for = 0;  // other items, for each other member
  };

  std::vector<std::int32_t> items_;
  std::vector<std::int32_t> n_tickets_;  // of each of items_
  std::vector<std::int32_t> group_of_item_;
  std::vector<Group> groups_;
};

}  // namespace parlearn::detail
