#include "spectral/affinity.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>

#include "spectral/all_distances.hpp"
#include "spectral/components.hpp"
#include "spectral/neighbor_lists.hpp"
#include "spectral/settings.hpp"

namespace parlearn::detail {
namespace {

using Nodes = std::vector<std::int32_t>;
using Row = std::vector<std::pair<std::int64_t, double>>;

// Somewhat below exp(-2) = 0.14, the weight of a neighbour at the mean distance. No fit of it is recorded.
constexpr double kStrongWeight = 0.05;

Nodes identity_map(std::int64_t nodes) {
  Nodes firsts(nodes);
  std::iota(firsts.begin(), firsts.end(), 0);
  return firsts;
}

// The lowest row wins a tie, so a list begins with the first of the equal points.
Nodes find_first_duplicates(const Neighbors& lists) {
  Nodes firsts = identity_map(lists.n_queries);
  for (std::int64_t node = 0; node < lists.n_queries; ++node) {
    const std::int64_t nearest = lists.indices[node * lists.n_neighbors];
    if (lists.distances[node * lists.n_neighbors] == 0 && nearest < node) firsts[node] = firsts[nearest];
  }
  return firsts;
}

// The symmetric graph whose directed edges list(node, row) appends, in any order.
template <class List>
Weights from_lists(std::int64_t nodes, std::int64_t length, const List& list, Run& run) {
  const auto in_order = [&](std::int64_t node, const auto& emit) {
    Row row;
    row.reserve(length + 2);
    list(node, row);
    std::sort(row.begin(), row.end());
    for (const auto& [other, weight] : row) emit(other, weight);
  };
  Weights graph = collect_weights(nodes, 1 + ((1 << 14) / length), in_order, run);
  symmetrize(graph, run);
  return graph;
}

// The first `length` of each list, and with `adds_self` the node too.
Weights connectivity(const Neighbors& lists, std::int64_t length, bool adds_self, Run& run) {
  const auto list = [&](std::int64_t node, Row& row) {
    if (adds_self) row.emplace_back(node, 1);
    for (std::int64_t at = 0; at < length; ++at) row.emplace_back(lists.indices[(node * lists.n_neighbors) + at], 1);
  };
  return from_lists(lists.n_queries, length + 1, list, run);
}

// A small, tight group of points has narrow bandwidths, which would disconnect it and waste a cluster. So each
// component of at most `largest` nodes in the graph of strong edges has all its weights raised to kStrongWeight.
void reconnect_small_groups(Weights& graph, std::int64_t largest, Run& run) {
  const auto is_strong = [](std::int64_t /*node*/, std::int32_t /*other*/, double weight) {
    return weight >= kStrongWeight;
  };
  const Nodes roots = component_roots(graph, is_strong, run);
  Nodes sizes(graph.nodes());
  for (const std::int32_t root : roots) ++sizes[root];
  const auto in_small_group = [&](std::int64_t node) {
    return sizes[roots[node]] > 1 && sizes[roots[node]] <= largest;
  };
  graph.for_each_node(run, [&](std::int64_t node) {
    for (std::int64_t at = graph.offsets[node]; at < graph.offsets[node + 1]; ++at) {
      if (in_small_group(node) || in_small_group(graph.indices[at]))
        graph.values[at] = std::max(graph.values[at], kStrongWeight);
    }
  });
}

bool has_many_duplicates(const Neighbors& lists) {
  for (std::int64_t node = 0; node < lists.n_queries; ++node) {
    if (lists.distances[(node * lists.n_neighbors) + (lists.n_neighbors / 2)] == 0) return true;
  }
  return false;
}

// In d dimensions, distances grow as the 1 / d-th power of a neighbour's rank. Is d below about 1.4?
// Points on a line are, and so are small groups of near-duplicates. A few chance gaps can then cut the graph.
bool is_thin(const Neighbors& lists) {
  const std::int64_t length = lists.n_neighbors;
  const std::int64_t inner = length / 3;
  if (inner == 0 || lists.n_queries <= 4 * length) return false;
  const double on_a_line = std::log(static_cast<double>(length) / static_cast<double>(inner));
  const std::int64_t stride = 1 + (lists.n_queries / 10000);
  double growth = 0;
  double count = 0;
  for (std::int64_t node = 0; node < lists.n_queries; node += stride, ++count) {
    const double* distances = lists.distances.data() + (node * length);
    if (distances[inner - 1] == 0) continue;
    growth += std::min(std::log(distances[length - 1] / distances[inner - 1]), 3 * on_a_line);
  }
  return growth > 0.8 * on_a_line * count;
}

void record_neighbor_statistics(const Neighbors& lists, SpectralState& state) {
  state.is_thin = is_thin(lists);
  state.spacings.resize(lists.n_queries);
  for (std::int64_t node = 0; node < lists.n_queries; ++node) state.spacings[node] = local_bandwidth(lists, node);
}

// Each point's nearest among the distinct points, excluding the one equal to itself. With one distinct point, that is
// all.
Neighbors nearest_distinct(const StoredPoints& points, const Nodes& first_duplicates, std::int64_t length, Run& run) {
  Nodes distinct;
  Nodes slots(points.rows);
  for (std::int32_t node = 0; node < points.rows; ++node) {
    slots[node] =
        first_duplicates[node] == node ? static_cast<std::int32_t>(distinct.size()) : slots[first_duplicates[node]];
    if (first_duplicates[node] == node) distinct.push_back(node);
  }
  length = std::min(length, static_cast<std::int64_t>(distinct.size()) - 1);
  const Neighbors found = nearest_among(points, distinct, distinct, length + 1, run);
  Neighbors lists{points.rows, length, {}, {}};
  for (const std::int64_t slot : slots) {
    const std::int64_t first = (slot * (length + 1)) + 1;
    lists.indices.insert(lists.indices.end(), found.indices.data() + first, found.indices.data() + first + length);
    lists.distances.insert(lists.distances.end(), found.distances.data() + first,
                           found.distances.data() + first + length);
  }
  return lists;
}

void build_local_gaussian(Neighbors lists, const Nodes& first_duplicates, SpectralState& state, Run& run) {
  // Copies of a point would fill each other's lists, and disconnect the graph.
  const bool skips_duplicates = has_many_duplicates(lists);
  if (skips_duplicates) lists = nearest_distinct(state.points->points(), first_duplicates, lists.n_neighbors, run);
  const std::int64_t length = lists.n_neighbors;
  record_neighbor_statistics(lists, state);
  state.widths = Buffer<double>(lists.n_queries);
  std::copy(state.spacings.begin(), state.spacings.end(), state.widths.begin());
  const auto list = [&](std::int64_t node, Row& row) {
    row.emplace_back(node, 1);
    if (skips_duplicates && first_duplicates[node] != node) row.emplace_back(first_duplicates[node], 1);
    for (std::int64_t at = node * length; at < (node + 1) * length; ++at) {
      const std::int64_t other = lists.indices[at];
      row.emplace_back(other, local_gaussian(lists.distances[at], state.widths[node], state.widths[other]));
    }
  };
  state.graph = from_lists(lists.n_queries, length + 2, list, run);
  if (lists.n_queries > 4 * length) reconnect_small_groups(state.graph, length, run);
}

Nodes build_gaussian(double gamma, SpectralState& state, Run& run) {
  const StoredPoints& points = state.points->points();
  Coordinates kernel(points.rows, points.rows);
  Nodes first_duplicates(points.rows);
  const auto take = [&](std::int64_t node, Span<const double> distances) {
    first_duplicates[node] = std::find(distances.begin(), distances.begin() + node, 0.0) - distances.begin();
    std::transform(distances.begin(), distances.end(), kernel.row(node),
                   [=](double squared) { return std::exp(-gamma * squared); });
  };
  all_squared_distances(points.view(), points, take, run);
  for (std::int32_t& first : first_duplicates) first = first_duplicates[first];
  state.graph = copy_weights(kernel.view(), true, run);
  kernel = {};
  if (points.is_sparse()) symmetrize(state.graph, run);  // their distances round differently each way
  return first_duplicates;
}

}  // namespace

double local_bandwidth(const Neighbors& lists, std::int64_t row) {
  const double* first = lists.distances.data() + (row * lists.n_neighbors);
  return std::accumulate(first, first + lists.n_neighbors, 0.0) / std::max<double>(1, lists.n_neighbors);
}

double local_gaussian(double distance, double width, double other_width) {
  constexpr double kLargestExponent = 40;
  if (distance == 0) return 1;
  return std::exp(-std::min(kLargestExponent, 2 * (distance / width) * (distance / other_width)));
}

void require_graph_memory(std::int64_t nodes, const SpectralOptions& options) {
  const Affinity affinity = affinity_of(options);
  const auto rows = static_cast<double>(nodes);
  if (affinity == Affinity::kGaussian) {
    require_memory(20 * rows * rows, "a Gaussian kernel between all " + std::to_string(nodes) +
                                         " points (with no gamma, it joins only neighbours)");
  } else if (affinity != Affinity::kPrecomputed) {
    require_memory(60 * rows * std::min<double>(rows, *options.n_neighbors), "the neighbour graph");
  }
}

std::vector<std::int32_t> build_graph(const FeatureMatrix& input, const SpectralOptions& options, SpectralState& state,
                                      Run& run) {
  const Affinity affinity = affinity_of(options);
  const std::int64_t n_neighbors = *options.n_neighbors;
  if (affinity == Affinity::kPrecomputed) {
    state.graph = copy_weights(input, laplacian_of(options).is_signed, run);
    state.report.symmetrized = symmetrize(state.graph, run);
    return identity_map(input.rows());
  }
  if (affinity == Affinity::kPrecomputedNeighbors) {
    const Neighbors lists = smallest_entries(input, n_neighbors, run);
    state.graph = connectivity(lists, n_neighbors, false, run);
    return find_first_duplicates(lists);
  }
  NeighborSearchOptions search;
  search.n_neighbors = std::clamp<std::int64_t>(n_neighbors - 1, 1, input.rows() - 1);
  state.takes_points = true;
  state.points = std::make_shared<const NeighborIndex>(input, search, run);
  if (affinity == Affinity::kGaussian) return build_gaussian(*options.gamma, state, run);

  Neighbors lists = state.points->nearest_others(search.n_neighbors, run);
  Nodes first_duplicates = find_first_duplicates(lists);
  if (affinity == Affinity::kNeighbors) {
    record_neighbor_statistics(lists, state);
    state.graph = connectivity(lists, n_neighbors - 1, true, run);
  } else {
    build_local_gaussian(std::move(lists), first_duplicates, state, run);
  }
  return first_duplicates;
}

}  // namespace parlearn::detail
