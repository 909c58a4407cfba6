#include "recommenders/base/list_caps.hpp"

#include "recommenders/base/argument_checks.hpp"

namespace parlearn::detail {

ListCaps::ListCaps(const Recommender& model, const std::vector<MaxPer>& limits) {
  for (const MaxPer& limit : limits) {
    check_list_length(limit.most, "max_per");
    const ModelCatalog& catalog = require_catalog(model, "max_per");
    caps_.push_back({&catalog.groups(catalog.table.column(limit.column)), limit.most});
  }
}

bool ListCaps::try_add(std::int32_t item) {
  for (const Cap& cap : caps_) {
    for (const std::int32_t group : cap.groups->of(item)) {
      const auto count = cap.counts.find(group);
      if (count != cap.counts.end() && count->second == cap.most) return false;
    }
  }
  for (Cap& cap : caps_) {
    for (const std::int32_t group : cap.groups->of(item)) ++cap.counts[group];
  }
  return true;
}

void ListCaps::mark_blocked(std::vector<std::uint8_t>& is_blocked) const {
  const auto n_items = static_cast<std::int32_t>(is_blocked.size());
  for (const Cap& cap : caps_) {
    std::vector<std::uint8_t> is_full(cap.groups->size());
    for (const auto& [group, count] : cap.counts) is_full[group] = count == cap.most ? 1 : 0;
    for (std::int32_t item = 0; item < n_items; ++item) {
      for (const std::int32_t group : cap.groups->of(item)) is_blocked[item] |= is_full[group];
    }
  }
}

}  // namespace parlearn::detail
