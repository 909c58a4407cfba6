#include "spectral/components.hpp"

#include <algorithm>
#include <cmath>

namespace parlearn::detail {
namespace {

constexpr double kNegligibleShare = 1e-10;
constexpr std::int64_t kSmallComponentSize = 10;

}  // namespace

std::int64_t Components::count_from(std::int64_t min_size) const {
  std::int64_t found = 0;
  while (found < count() && size(found) >= min_size) ++found;
  return found;
}

Components find_components(const Weights& graph, const std::vector<double>& degrees, const NodeMask& left_out,
                           Run& run) {
  const auto counts = [&](std::int64_t node, std::int32_t other, double weight) {
    if (!left_out.empty() && left_out[node] + left_out[other] > 0) return false;
    return std::abs(weight) > kNegligibleShare * std::min(degrees[node], degrees[other]);
  };
  const std::vector<std::int32_t> roots = component_roots(graph, counts, run);
  std::vector<std::int32_t> sizes(graph.nodes());
  std::vector<std::int32_t> order;
  for (const std::int32_t root : roots) {
    if (sizes[root]++ == 0) order.push_back(root);
  }
  std::stable_sort(order.begin(), order.end(), [&](std::int32_t a, std::int32_t b) { return sizes[a] > sizes[b]; });

  Components components{{0}, std::vector<std::int32_t>(roots.size()), std::vector<std::int32_t>(roots.size())};
  std::vector<std::int32_t>& next_place = sizes;
  for (const std::int32_t root : order) {
    const std::int64_t first = components.offsets.back();
    components.offsets.push_back(first + std::exchange(next_place[root], first));
  }
  for (std::int32_t node = 0; node < graph.nodes(); ++node) {
    components.places[node] = next_place[roots[node]]++;
    components.nodes[components.places[node]] = node;
  }
  return components;
}

std::int64_t default_min_component_size(const Components& components, std::int64_t n_vectors, bool is_network) {
  const std::int64_t nodes = components.offsets.back();
  // Nothing that is a quarter of an even share, or of the largest component, is set aside.
  const std::int64_t quarter = std::max<std::int64_t>(2, (std::min(nodes / n_vectors, components.size(0)) + 3) / 4);
  const std::int64_t small_size = std::min(quarter, kSmallComponentSize);
  std::int64_t least = small_size;
  if (is_network) {
    least = std::clamp(static_cast<std::int64_t>(std::sqrt(static_cast<double>(nodes))), small_size, quarter);
    // A graph that falls into several large pieces, and in all into as many as were asked for, shows its clusters.
    if (components.count_from(least) > 1 && components.count_from(small_size) == n_vectors) least = small_size;
  }
  return components.offsets[components.count_from(least)] < n_vectors ? 1 : least;
}

}  // namespace parlearn::detail
