#include "spectral/trimming.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "spectral/neighbor_lists.hpp"
#include "spectral/signed_clusters.hpp"

// The constants were chosen on the families of tests/python/spectral_sweep.py.

namespace parlearn::detail {
namespace {

// The nodes beyond the first `count` pieces; nothing if that is all of a component of `min_size` or more.
NodeMask nodes_beyond(const Components& pieces, std::int64_t count, const Components& components,
                      std::int64_t min_size) {
  NodeMask mask(pieces.nodes.size(), 1);
  for (const std::int32_t node : pieces.nodes_in(0, count)) mask[node] = 0;
  for (std::int64_t component = components.count_from(min_size); component-- > 0;) {
    const Span<const std::int32_t> nodes = components.nodes_in(component);
    if (std::all_of(nodes.begin(), nodes.end(), [&](std::int32_t node) { return mask[node] != 0; })) return {};
  }
  return mask;
}

// In a cluster of volume V, the squares of a node's entries add up to its mass / V. This flags the nodes at which the
// cluster comes to more than half of an even share: of the volume, or else of the nodes.
NodeMask nodes_of_low_leverage(const LaplacianProblem& problem, const std::vector<double>& leverages,
                               std::int64_t n_used, bool by_volume) {
  const auto mass = [&](std::int64_t node) { return by_volume ? problem.mass(node) : 1; };
  double total = 0;
  for (const std::int32_t node : problem.components.nodes_in(0, problem.components.n_large)) total += mass(node);
  NodeMask mask(leverages.size());
  for (std::int64_t node = 0; node < problem.graph.nodes(); ++node) {
    mask[node] = leverages[node] * total < 2 * static_cast<double>(n_used) * mass(node) ? 1 : 0;
  }
  return mask;
}

// Each node's place in the order of sparseness within its component, from 0 to 1. Ranking by component keeps a sparse
// one from being removed whole.
template <class IsDenser>
std::vector<double> sparseness_ranks(const Components& components, const IsDenser& is_denser) {
  std::vector<double> ranks(components.nodes.size(), 1);
  for (std::int64_t component = 0; component < components.n_large; ++component) {
    std::vector<std::int32_t> order(components.nodes_in(component).begin(), components.nodes_in(component).end());
    std::stable_sort(order.begin(), order.end(), is_denser);
    for (std::size_t at = 0; at < order.size(); ++at) {
      ranks[order[at]] = static_cast<double>(at) / static_cast<double>(order.size());
    }
  }
  return ranks;
}

// A neighbour graph connects sparse points as strongly as dense ones. This scales each edge, at each end whose spacing
// is above the median, by median / spacing, so that a cut through noise is cheap.
Weights weigh_by_density(const Weights& graph, const std::vector<double>& spacings, Run& run) {
  std::vector<double> order = spacings;
  const auto middle = order.begin() + (graph.nodes() / 2);
  std::nth_element(order.begin(), middle, order.end());
  const auto density = [&](std::int64_t node) { return spacings[node] > *middle ? *middle / spacings[node] : 1; };
  const auto list = [&](std::int64_t node, const auto& emit) {
    graph.for_each_edge(
        node, [&](std::int32_t other, double weight) { emit(other, weight * (density(node) * density(other))); });
  };
  return collect_weights(graph.nodes(), graph.grain(), list, run);
}

// Numbers the points by the first `count` pieces. The other points take the number of the nearest within those.
std::vector<std::int32_t> label_by_pieces(const Components& pieces, std::int64_t count, const StoredPoints& points,
                                          Run& run) {
  std::vector<std::int32_t> labels(points.rows);
  for (std::int32_t piece = 0; piece < count; ++piece) {
    for (const std::int32_t node : pieces.nodes_in(piece)) labels[node] = piece;
  }
  const Span<const std::int32_t> rest = pieces.nodes_in(count, pieces.count());
  if (rest.empty()) return labels;
  const Neighbors nearest = nearest_among(points, rest, pieces.nodes_in(0, count), 1, run);
  for (std::int64_t at = 0; at < rest.size(); ++at) labels[rest[at]] = labels[nearest.indices[at]];
  return labels;
}

// Does the group have a low conductance, and its indicator a Rayleigh quotient near the eigenvalues in use?
// A patch of a mesh has only the former.
bool is_dangling_set(const LaplacianProblem& problem, const Components& groups, std::int64_t group, double eigenvalue) {
  constexpr double kMaxConductance = 0.1;
  double cut = 0;
  double volume = 0;
  for (const std::int32_t node : groups.nodes_in(group)) {
    volume += problem.degrees[node];
    problem.graph.for_each_edge(node, [&](std::int32_t other, double weight) {
      const std::int64_t place = groups.places[other];
      if (place < groups.offsets[group] || place >= groups.offsets[group + 1]) cut += weight;
    });
  }
  const double added = problem.tau * static_cast<double>(groups.size(group));
  return cut < kMaxConductance * volume && cut + added <= 3 * eigenvalue * (volume + added);
}

}  // namespace

NodeMask find_dangling_sets(const LaplacianProblem& problem, const Spectrum& spectrum, std::int64_t n_used,
                            std::int64_t min_size, bool uses_spare_modes, Run& run) {
  const Weights& graph = problem.graph;
  std::vector<double> leverages(graph.nodes());
  double eigenvalue = 0;
  for (std::int64_t at = 0; at < static_cast<std::int64_t>(spectrum.modes.size()); ++at) {
    const Mode& mode = spectrum.modes[at];
    if (at >= n_used && !(uses_spare_modes && is_localized(problem, spectrum, mode, n_used))) continue;
    for_each_entry(problem, spectrum, mode, [&](std::int32_t node, double entry) { leverages[node] += entry * entry; });
    eigenvalue = std::max(eigenvalue, mode.value);
  }
  NodeMask dangling(graph.nodes());
  for (const bool by_volume : {true, false}) {
    const NodeMask others = nodes_of_low_leverage(problem, leverages, n_used, by_volume);
    if (std::find(others.begin(), others.end(), 0) == others.end()) continue;
    const Components groups = find_components(graph, problem.degrees, others, run);
    for (std::int64_t group = groups.count_from(min_size), end = groups.count_from(2); group < end; ++group) {
      if (!is_dangling_set(problem, groups, group, eigenvalue)) continue;
      for (const std::int32_t node : groups.nodes_in(group)) dangling[node] = 1;
    }
  }
  if (std::find(dangling.begin(), dangling.end(), 1) == dangling.end()) return {};
  const Components pieces = find_components(graph, problem.degrees, dangling, run);
  const std::int64_t count = pieces.count_from(min_size);
  if (count > n_used || pieces.offsets[count] < std::max(graph.nodes() / 2, n_used + kSpareModes)) return {};
  return nodes_beyond(pieces, count, problem.components, min_size);
}

NodeMask find_sparse_points(const LaplacianProblem& problem, const SpectralState& state, std::int64_t n_clusters,
                            std::int64_t min_size, Run& run) {
  constexpr std::array<double, 5> kKeptShares{0.95, 0.85, 0.7, 0.55, 0.4};
  constexpr double kClearlyLower = 0.7;
  constexpr std::int64_t kMinPieceSize = 20;
  const Weights& graph = problem.graph;
  const Components& components = problem.components;
  std::optional<Weights> by_density;
  const auto cut_of = [&](const std::vector<std::int32_t>& labels) {
    if (!by_density) by_density = weigh_by_density(graph, state.spacings, run);
    return balance_normalized_cut(*by_density, n_clusters, labels, run);
  };
  // Smaller pieces come by chance.
  const std::int64_t sizable =
      std::max({min_size, kMinPieceSize, static_cast<std::int64_t>(std::sqrt(graph.nodes()) / 3)});
  const std::int64_t n_lesser = components.n_large - components.count_from(sizable);
  // Spacings show the valleys between shapes. Degrees, being relative to the neighbours, show a small one's fringe.
  const auto by_spacing = [&](std::int32_t a, std::int32_t b) { return state.spacings[a] < state.spacings[b]; };
  const auto by_degree = [&](std::int32_t a, std::int32_t b) { return problem.degrees[a] > problem.degrees[b]; };
  NodeMask best;
  double lowest_cut = 0;
  for (const auto& ranks : {sparseness_ranks(components, by_spacing), sparseness_ranks(components, by_degree)}) {
    for (const double share : kKeptShares) {
      NodeMask sparse(ranks.size());
      std::transform(ranks.begin(), ranks.end(), sparse.begin(), [=](double rank) { return rank >= share ? 1 : 0; });
      const Components pieces = find_components(graph, problem.degrees, sparse, run);
      if (pieces.count_from(min_size) < n_clusters || pieces.count_from(sizable) + n_lesser < n_clusters) continue;
      sparse = nodes_beyond(pieces, n_clusters, components, min_size);
      if (sparse.empty()) continue;
      const std::vector<std::int32_t> labels = label_by_pieces(pieces, n_clusters, state.points->points(), run);
      if (const double cut = cut_of(labels); best.empty() || cut < lowest_cut) {
        lowest_cut = cut;
        best = std::move(sparse);
      }
    }
  }
  if (best.empty() || lowest_cut >= kClearlyLower * cut_of({state.labels.begin(), state.labels.end()})) return {};
  return best;
}

}  // namespace parlearn::detail
