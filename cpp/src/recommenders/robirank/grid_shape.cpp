// Chooses how many bands of users and groups of items the stratified schedule has.
#include "recommenders/robirank/grid_shape.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/robirank_api.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kGroupItems = 128;
constexpr std::int64_t kBlockTargets = 256;  // fills a few tiles
constexpr std::int64_t kUsersInCache = 1024;

std::int64_t blocks_for(std::int64_t n_targets) { return std::max<std::int64_t>(1, n_targets / kBlockTargets); }

// Each group can keep a thread busy, and more groups give a user more steps and rivals in a pass. But a user is
// scored against the rivals once in each, so groups beyond the user's targets cost more.
std::int64_t groups_for_one_rank(std::int64_t n_targets, double targets_per_user, std::int64_t n_items) {
  const auto most = static_cast<std::int64_t>(std::clamp(targets_per_user / 1.5, 16.0, 128.0));
  const auto side = static_cast<std::int64_t>(std::sqrt(static_cast<double>(blocks_for(n_targets))));
  return std::clamp<std::int64_t>(std::min(side, n_items / kGroupItems), 1, most);
}

// All ranks hold equally many groups at a time. Each wants two, to work on one while another travels, and with enough
// work as many as it would have alone. For that, groups may shrink to a quarter of their usual least size.
std::int64_t groups_for_ranks(std::int64_t single_rank_groups, std::int64_t n_targets, std::int64_t n_items,
                              std::int64_t n_ranks) {
  constexpr std::int64_t kThreadTargets = 1 << 16;
  const std::int64_t own_targets = n_targets / n_ranks;
  const std::int64_t for_threads =
      std::min({single_rank_groups, own_targets / kThreadTargets, n_items / kGroupItems / n_ranks});
  const std::int64_t each = std::max({std::int64_t{2}, (single_rank_groups + (n_ranks / 2)) / n_ranks, for_threads});
  const std::int64_t most = std::max(single_rank_groups, std::min(4 * n_items / kGroupItems, blocks_for(own_targets)));
  return most < n_ranks ? most : n_ranks * std::min(each, most / n_ranks);
}

}  // namespace

GridShape choose_strata_shape(const Csr& targets, double targets_per_user, std::int64_t n_items, Ranks& ranks) {
  const std::int64_t n_targets = ranks.sum(targets.size());
  std::int64_t groups = groups_for_one_rank(n_targets, targets_per_user, n_items);
  if (!ranks.is_single()) groups = groups_for_ranks(groups, n_targets, n_items, ranks.size());
  const std::int64_t held = (groups + ranks.size() - 1) / ranks.size();
  const std::int64_t wanted =
      std::max(targets.rows / kUsersInCache, std::min(held, targets.rows / (2 * kernels::kTileLanes)));
  const std::int64_t bands = std::max<std::int64_t>(1, std::min(wanted, blocks_for(targets.size()) / groups));
  return {static_cast<std::int32_t>(bands), static_cast<std::int32_t>(groups)};
}

}  // namespace parlearn::detail
