#pragma once
#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/run.hpp"
#include "spectral/weights.hpp"

namespace parlearn::detail {

/// For each node, the lowest node that it can reach along edges for which holds(node, other node, weight).
template <class Holds>
std::vector<std::int32_t> component_roots(const Weights& graph, const Holds& holds, Run& run) {
  // Lock-free union-find. A link always leads to a lower node, so the roots do not depend on the order of the unions.
  std::vector<std::atomic<std::int32_t>> parents(graph.nodes());
  graph.for_each_node(run, [&](std::int64_t node) { parents[node].store(node, std::memory_order_relaxed); });
  const auto root_of = [&](std::int32_t node) {
    for (;;) {
      const std::int32_t parent = parents[node].load(std::memory_order_relaxed);
      const std::int32_t grandparent = parents[parent].load(std::memory_order_relaxed);
      if (parent == grandparent) return parent;
      parents[node].store(grandparent, std::memory_order_relaxed);
      node = grandparent;
    }
  };
  graph.for_each_node(run, [&](std::int64_t node) {
    graph.for_each_edge(node, [&](std::int32_t other, double weight) {
      if (other > node || !holds(node, other, weight)) return;
      for (;;) {
        std::int32_t high = root_of(node);
        std::int32_t low = root_of(other);
        if (high == low) return;
        if (high < low) std::swap(high, low);
        if (parents[high].compare_exchange_weak(high, low)) return;
      }
    });
  });
  std::vector<std::int32_t> roots(graph.nodes());
  graph.for_each_node(run, [&](std::int64_t node) { roots[node] = root_of(node); });
  return roots;
}

/// Connected components, largest first. The first `n_large` are those that are not set aside.
struct Components {
  [[nodiscard]] std::int64_t count() const { return static_cast<std::int64_t>(offsets.size()) - 1; }
  [[nodiscard]] std::int64_t size(std::int64_t component) const { return offsets[component + 1] - offsets[component]; }
  /// The nodes of components `first` to `end` - 1. They ascend within each.
  [[nodiscard]] Span<const std::int32_t> nodes_in(std::int64_t first, std::int64_t end) const {
    return {nodes.data() + offsets[first], offsets[end] - offsets[first]};
  }
  [[nodiscard]] Span<const std::int32_t> nodes_in(std::int64_t component) const {
    return nodes_in(component, component + 1);
  }
  /// How many have at least this many nodes.
  [[nodiscard]] std::int64_t count_from(std::int64_t min_size) const;

  std::vector<std::int64_t> offsets;
  std::vector<std::int32_t> nodes;
  std::vector<std::int32_t> places;  ///< Where each node is in `nodes`.
  std::int64_t n_large = 0;
};

/// An edge that is lost in the rounding of both its ends' degrees connects nothing, nor does one of a node
/// that is left out.
Components find_components(const Weights& graph, const std::vector<double>& degrees, const NodeMask& left_out,
                           Run& run);

/// The size below which a component should not use up one of `n_vectors`. A neighbour graph is disconnected only
/// between real clusters, but a network has stray components whose size grows with the number of nodes.
std::int64_t default_min_component_size(const Components& components, std::int64_t n_vectors, bool is_network);

}  // namespace parlearn::detail
