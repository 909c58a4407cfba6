#include "spectral/placement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <tuple>

#include "spectral/extension.hpp"
#include "spectral/neighbor_lists.hpp"

namespace parlearn::detail {
namespace {

enum class RowStatus : std::uint8_t { kOutside, kAccurate, kBelowNoise, kQueued };

double max_abs(const double* values, std::int64_t count) {
  return std::accumulate(values, values + count, 0.0,
                         [](double most, double x) { return std::max(most, std::abs(x)); });
}

// Far along a chain, or at a node of tiny degree, eigenvector entries fall below the solver's error, and dividing by
// the degree or the row's norm would amplify noise. Such rows are recomputed by the Nystrom extension, breadth first
// from the accurate ones.
void recompute_tiny_rows(const LaplacianProblem& problem, std::vector<RowStatus>& statuses, SpectralState& state,
                         Run& run) {
  std::queue<std::int32_t> queue;
  const auto enqueue = [&](std::int32_t node) {
    if (statuses[node] != RowStatus::kBelowNoise) return;
    statuses[node] = RowStatus::kQueued;
    queue.push(node);
  };
  for (std::int32_t node = 0; node < problem.graph.nodes(); ++node) {
    if (statuses[node] != RowStatus::kBelowNoise) continue;
    problem.graph.for_each_edge(node, [&](std::int32_t other, double /*weight*/) {
      if (statuses[other] == RowStatus::kAccurate) enqueue(node);
    });
  }
  std::vector<Edge> edges;
  while (!queue.empty()) {
    const std::int32_t node = queue.front();
    queue.pop();
    edges.clear();
    problem.graph.for_each_edge(node, [&](std::int32_t other, double weight) {
      if (statuses[other] == RowStatus::kAccurate) edges.push_back({other, weight});
      enqueue(other);
    });
    double* row = state.vectors.row(node);
    std::fill_n(row, state.vectors.cols, 0.0);
    nystrom_extend(edges, state, true, row);
    constexpr double kMinMagnitude = 1e-100;  // keeps the direction from underflowing
    if (const double size = max_abs(row, state.vectors.cols); size > 0 && size < kMinMagnitude) {
      std::transform(row, row + state.vectors.cols, row, [=](double x) { return x / size * kMinMagnitude; });
    }
    statuses[node] = RowStatus::kAccurate;
    run.check_interrupt();
  }
}

void attach_to_nearest(const Components& components, std::int64_t n_placed, const StoredPoints& points,
                       std::vector<std::int32_t>& sources, Run& run) {
  const Span<const std::int32_t> outside = components.nodes_in(n_placed, components.count());
  const Neighbors nearest = nearest_among(points, outside, components.nodes_in(0, n_placed), 1, run);
  const double* distances = nearest.distances.data();
  for (std::int64_t component = n_placed; component < components.count(); ++component) {
    const double* first = distances + (components.offsets[component] - components.offsets[n_placed]);
    const std::int64_t closest = std::min_element(first, first + components.size(component)) - distances;
    for (const std::int32_t node : components.nodes_in(component)) sources[node] = nearest.indices[closest];
  }
}

void attach_to_smallest(const Components& components, std::int64_t n_placed, std::vector<std::int32_t>& sources) {
  std::vector<std::int64_t> sizes(n_placed);
  for (std::int64_t component = 0; component < n_placed; ++component) sizes[component] = components.size(component);
  for (std::int64_t component = n_placed; component < components.n_large; ++component) {
    const auto smallest = std::min_element(sizes.begin(), sizes.end());
    *smallest += components.size(component);
    const std::int32_t host = components.nodes_in(smallest - sizes.begin())[0];
    for (const std::int32_t node : components.nodes_in(component)) sources[node] = host;
  }
}

}  // namespace

void place_modes(const LaplacianProblem& problem, const Spectrum& spectrum, const std::vector<Mode>& modes,
                 std::int64_t n_used, SpectralState& state, Run& run) {
  double worst_residual = 0;
  for (const Mode& mode : modes) {
    const Eigenpairs& pairs = spectrum.components[mode.component];
    const double residual = pairs.residuals[mode.column];
    if (static_cast<std::int64_t>(state.eigenvalues.size()) < n_used) {
      state.converged = state.converged && residual <= pairs.tolerance;
      worst_residual = std::max(worst_residual, residual);
    }
    state.eigenvalues.push_back(mode.value);
    state.residuals.push_back(residual);
  }
  for (const Eigenpairs& pairs : spectrum.components) state.n_iter = std::max(state.n_iter, pairs.n_iter);
  state.tau = problem.tau;
  const Components& components = problem.components;
  const double noise_level = std::clamp(1e3 * worst_residual, 1e-9, 1e-2) / std::sqrt(problem.graph.nodes());
  state.vectors = Coordinates(problem.graph.nodes(), n_used);
  std::vector<RowStatus> statuses(problem.graph.nodes());
  for (std::int64_t component = 0; component < static_cast<std::int64_t>(spectrum.components.size()); ++component) {
    const Eigenpairs& pairs = spectrum.components[component];
    const Span<const std::int32_t> nodes = components.nodes_in(component);
    run.for_ranges(nodes.size(), state.vectors.grain(), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t at = begin; at < end; ++at) {
        const double root = std::sqrt(problem.mass(nodes[at]));
        double* row = state.vectors.row(nodes[at]);
        for (std::int64_t col = 0; col < n_used; ++col) {
          if (modes[col].component != component) continue;
          row[col] = pairs.vectors[(at * pairs.values.size()) + modes[col].column] / root;
        }
        statuses[nodes[at]] = max_abs(row, n_used) * root < noise_level ? RowStatus::kBelowNoise : RowStatus::kAccurate;
      }
    });
  }
  if (problem.laplacian.normalized) recompute_tiny_rows(problem, statuses, state, run);
}

void spread_components(const LaplacianProblem& problem, Coordinates& vectors) {
  constexpr double kPi = 3.141592653589793;
  const std::int64_t count = problem.components.n_large;
  std::vector<double> volumes(count);
  for (std::int64_t component = 0; component < count; ++component) {
    for (const std::int32_t node : problem.components.nodes_in(component)) volumes[component] += problem.mass(node);
  }
  // Cosines over the components' numbers, made orthonormal by Gram and Schmidt's process, twice.
  Coordinates mixes(std::min(count, vectors.cols), count);
  const auto product = [&](const double* a, const double* b) {
    double sum = 0;
    for (std::int64_t at = 0; at < count; ++at) sum += volumes[at] * a[at] * b[at];
    return sum;
  };
  for (std::int64_t col = 0; col < mixes.rows; ++col) {
    double* mix = mixes.row(col);
    for (std::int64_t at = 0; at < count; ++at) mix[at] = std::cos(kPi * col * (at + 0.5) / count);
    for (std::int64_t step = 0; step < 2 * col; ++step) {
      const double* earlier = mixes.row(step % col);
      const double overlap = product(mix, earlier);
      for (std::int64_t at = 0; at < count; ++at) mix[at] -= overlap * earlier[at];
    }
    const double length = std::sqrt(product(mix, mix));
    for (std::int64_t at = 0; at < count; ++at) {
      mix[at] = length > 0 ? mix[at] / length : 0;
      for (const std::int32_t node : problem.components.nodes_in(at)) vectors.row(node)[col] = mix[at];
    }
  }
}

std::vector<std::int32_t> find_sources(const Components& components, std::int64_t n_placed,
                                       const std::vector<std::int32_t>& first_duplicates, const NeighborIndex* points,
                                       Run& run) {
  std::vector<std::int32_t> sources(first_duplicates.size(), kNoCluster);
  for (const std::int32_t node : components.nodes_in(0, n_placed)) sources[node] = node;
  if (points == nullptr) {
    attach_to_smallest(components, n_placed, sources);
  } else if (n_placed < components.count()) {
    attach_to_nearest(components, n_placed, points->points(), sources, run);
  }
  // Every source becomes the first placed point of its kind, which is its own source.
  std::vector<std::int32_t> firsts(first_duplicates.size(), kNoCluster);
  for (const std::int32_t node : components.nodes_in(0, n_placed)) {
    if (firsts[first_duplicates[node]] == kNoCluster) firsts[first_duplicates[node]] = node;
  }
  for (std::size_t node = 0; node < sources.size(); ++node) {
    if (firsts[first_duplicates[node]] != kNoCluster) {
      sources[node] = firsts[first_duplicates[node]];
    } else if (first_duplicates[node] != static_cast<std::int32_t>(node)) {
      sources[node] = sources[first_duplicates[node]];
    } else if (sources[node] != kNoCluster) {
      sources[node] = firsts[first_duplicates[sources[node]]];
    }
  }
  return sources;
}

void attach_by_edges(const Weights& graph, std::vector<std::int32_t>& sources, Run& run) {
  // Prim's algorithm. Of equal edges the latest is taken, so that a clique stays whole.
  std::priority_queue<std::tuple<double, std::int64_t, std::int32_t, std::int32_t>> edges;
  std::int64_t n_seen = 0;
  const auto reach_from = [&](std::int32_t node) {
    graph.for_each_edge(node, [&](std::int32_t other, double weight) {
      if (sources[other] == kNoCluster) edges.emplace(weight, n_seen++, other, sources[node]);
    });
  };
  for (std::int32_t node = 0; node < graph.nodes(); ++node) {
    if (sources[node] != kNoCluster) reach_from(node);
  }
  while (!edges.empty()) {
    const auto [weight, order, node, source] = edges.top();
    edges.pop();
    if (sources[node] != kNoCluster) continue;
    sources[node] = source;
    reach_from(node);
    run.check_interrupt();
  }
}

void copy_from_sources(const std::vector<std::int32_t>& sources, SpectralState& state) {
  Coordinates& vectors = state.vectors;
  state.placed = Buffer<std::uint8_t>(vectors.rows);
  for (std::int64_t node = 0; node < vectors.rows; ++node) {
    if (sources[node] == kNoCluster) continue;
    state.placed[node] = 1;
    if (sources[node] != node) std::copy_n(vectors.row(sources[node]), vectors.cols, vectors.row(node));
  }
}

}  // namespace parlearn::detail
