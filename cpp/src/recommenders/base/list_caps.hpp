#pragma once
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "recommenders/base/model_catalog.hpp"

namespace parlearn::detail {

/// Counts the items of one list against the limits of max_per. Each copy has its own counts.
class ListCaps {
 public:
  /// Throws std::invalid_argument on an unknown column, or a limit below 1.
  ListCaps(const Recommender& model, const std::vector<MaxPer>& limits);

  [[nodiscard]] bool empty() const { return caps_.empty(); }
  /// Counts the item and returns true, unless one of its values in a limited column has reached the limit.
  bool try_add(std::int32_t item);
  /// Sets is_blocked[item] to 1 for the items, below its size, that try_add() would refuse.
  void mark_blocked(std::vector<std::uint8_t>& is_blocked) const;

 private:
  struct Cap {
    const ValueGroups* groups;
    std::int64_t most;
    std::unordered_map<std::int32_t, std::int64_t> counts{};
  };

  std::vector<Cap> caps_;
};

}  // namespace parlearn::detail
