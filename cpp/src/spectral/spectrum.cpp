#include "spectral/spectrum.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace parlearn::detail {
namespace {

// Regularization (Qin and Rohe, 2013) pushes dangling nodes out of the low eigenvectors (Zhang and Rohe, 2018), but it
// also bends those of a mesh or of a manifold. So the least of these that is enough is taken.
constexpr std::array<double, 3> kRegularizations{0, 0.01, 0.5};
constexpr std::int64_t kSmallGraph = 2000;
constexpr std::int64_t kLargestWithExactSpares = 20000;

bool is_lower(const Mode& a, const Mode& b) { return a.value < b.value; }

Spectrum solve(const LaplacianProblem& problem, const SpectrumRequest& request, const SpectralOptions& options,
               Run& run) {
  EigenRequest wanted;
  wanted.tol = options.eigen_tol.value_or(problem.graph.nodes() <= kSmallGraph ? 1e-10 : 1e-5);
  wanted.max_iter = options.max_iter;
  wanted.seed = options.random_state;
  Spectrum spectrum;
  std::vector<Mode> rest;
  for (std::int64_t component = 0; component < request.n_components; ++component) {
    const std::int64_t size = problem.components.size(component);
    const std::int64_t count = request.n_modes - request.n_components + 1;
    wanted.k = std::min(size, count);
    const bool allows_loose_tail =
        affinity_of(options) == Affinity::kPrecomputed && size > std::max(count, kLargestWithExactSpares);
    const std::int64_t n_loose = allows_loose_tail ? request.n_spare : 0;
    const Eigenpairs& pairs =
        spectrum.components.emplace_back(lowest_eigenpairs(problem, component, wanted, n_loose, run));
    for (std::int64_t column = 0; column < wanted.k; ++column) {
      (column == 0 ? spectrum.modes : rest).push_back({pairs.values[column], component, column});
    }
    const double residual = *std::max_element(pairs.residuals.begin(), pairs.residuals.end());
    run.report({"solve",
                static_cast<int>(component + 1),
                static_cast<int>(request.n_components),
                run.seconds(),
                residual,
                {}});
    run.check_interrupt();
  }
  std::stable_sort(rest.begin(), rest.end(), is_lower);
  rest.resize(std::min<std::int64_t>(rest.size(), request.n_modes - request.n_components));
  spectrum.modes.insert(spectrum.modes.end(), rest.begin(), rest.end());
  return spectrum;
}

std::vector<double> neighbor_counts(const Weights& graph, Run& run) {
  std::vector<double> counts(graph.nodes());
  graph.for_each_node(run, [&](std::int64_t node) {
    const std::int32_t* first = graph.indices.data() + graph.offsets[node];
    counts[node] = graph.row_size(node) - (std::binary_search(first, first + graph.row_size(node), node) ? 1 : 0);
  });
  return counts;
}

// In a mesh or a neighbour graph, the two ends of an edge have about as many neighbours. In a network with hubs they
// do not, and the textbook eigenvectors are both poor and slow to find.
bool has_hubs(const Weights& graph, const std::vector<double>& counts, Run& run) {
  constexpr double kMinDegreeRatio = 0.6;
  std::vector<double> degree_ratios(graph.nodes());
  graph.for_each_node(run, [&](std::int64_t node) {
    double sum = 0;
    graph.for_each_edge(node, [&](std::int32_t other, double /*weight*/) {
      sum += std::min(counts[node], counts[other]) / std::max(counts[node], counts[other]);
    });
    degree_ratios[node] = sum;
  });
  return std::accumulate(degree_ratios.begin(), degree_ratios.end(), 0.0) <
         kMinDegreeRatio * std::accumulate(counts.begin(), counts.end(), 0.0);
}

// 1 / sum v^4: about how many nodes carry the unit vector v.
double participation_ratio(const LaplacianProblem& problem, const Spectrum& spectrum, const Mode& mode) {
  double fourth_powers = 0;
  for_each_entry(problem, spectrum, mode,
                 [&](std::int32_t /*node*/, double entry) { fourth_powers += entry * entry * entry * entry; });
  return 1 / fourth_powers;
}

// Is a mode concentrated on under ten nodes, on chains and trees, or on a few nodes of low degree?
bool is_dangling_mode(const LaplacianProblem& problem, const Spectrum& spectrum, const Mode& mode,
                      const std::vector<double>& counts, std::int64_t n_used) {
  double own_count = 0;
  double total_count = 0;
  for_each_entry(problem, spectrum, mode, [&](std::int32_t node, double entry) {
    own_count += entry * entry * counts[node];
    total_count += counts[node];
  });
  const auto size = static_cast<double>(problem.components.size(mode.component));
  const bool is_thin = own_count < 0.75 * total_count / size;
  return is_localized(problem, spectrum, mode, n_used) ? is_thin || participation_ratio(problem, spectrum, mode) < 10
                                                       : is_thin && own_count < 3;
}

// How much of the constant vector lies along a mode.
double constant_share(const LaplacianProblem& problem, const Spectrum& spectrum, const Mode& mode) {
  double product = 0;
  double volume = 0;
  for_each_entry(problem, spectrum, mode, [&](std::int32_t node, double entry) {
    product += entry * std::sqrt(problem.mass(node));
    volume += problem.mass(node);
  });
  return product * product / volume;
}

// The count of modes before the clearest gap, at least `least`. Gaps are ratios, since the eigenvalues of a curve or a
// surface spread out as they rise. Chance ratios shrink as the count grows, so later ones weigh more. The floor keeps
// a step up from 0, or from rounding, finite.
std::int64_t count_before_gap(const std::vector<Mode>& modes, double origin, std::int64_t least) {
  const double floor = (1e-3 * (modes.back().value - origin)) + std::numeric_limits<double>::min();
  std::int64_t best = std::min<std::int64_t>(least, modes.size());
  double best_score = 0;
  for (std::size_t count = least; count < modes.size(); ++count) {
    const double ratio = (modes[count].value - origin + floor) / (modes[count - 1].value - origin + floor);
    const double score = std::sqrt(count) * std::log(ratio);
    if (score > best_score) best = count;
    best_score = std::max(best_score, score);
  }
  return best;
}

}  // namespace

std::vector<Mode> Spectrum::arranged(std::int64_t n_used) const {
  std::vector<Mode> sorted = modes;
  std::stable_sort(sorted.begin(), sorted.begin() + std::min<std::int64_t>(n_used, sorted.size()), is_lower);
  return sorted;
}

Spectrum find_spectrum(LaplacianProblem& problem, const SpectrumRequest& request, SpectralOptions& options, Run& run) {
  const Span<const std::int32_t> nodes = problem.components.nodes_in(0, request.n_components);
  double volume = 0;
  for (const std::int32_t node : nodes) volume += problem.degrees[node];
  const auto solve_with = [&](double regularization) {
    options.regularization = regularization;
    problem.tau = regularization * volume / static_cast<double>(nodes.size());
    return solve(problem, request, options, run);
  };
  if (options.regularization || !problem.laplacian.normalized || affinity_of(options) != Affinity::kPrecomputed) {
    return solve_with(options.regularization.value_or(0));
  }
  const std::vector<double> counts = neighbor_counts(problem.graph, run);
  for (std::size_t level = has_hubs(problem.graph, counts, run) ? kRegularizations.size() - 1 : 0;; ++level) {
    Spectrum spectrum = solve_with(kRegularizations[level]);
    if (level + 1 == kRegularizations.size()) return spectrum;
    const std::int64_t n_used = std::min<std::int64_t>(request.n_used(spectrum), spectrum.modes.size());
    const double n_dangling = run.sum(n_used, [&](std::int64_t mode, int /*thread*/) {
      return is_dangling_mode(problem, spectrum, spectrum.modes[mode], counts, n_used) ? 1 : 0;
    });
    if (n_dangling == 0) return spectrum;
  }
}

std::int64_t suggest_n_clusters(const LaplacianProblem& problem, const Spectrum& spectrum) {
  const auto n_solved = static_cast<std::int64_t>(spectrum.components.size());
  const std::int64_t n_large = problem.components.n_large;
  if (n_large > n_solved) return n_large;
  const std::vector<Mode> modes = spectrum.arranged(spectrum.modes.size());
  const std::int64_t least = std::max<std::int64_t>(2, n_solved);
  if (!problem.laplacian.is_signed) return count_before_gap(modes, modes[0].value, least);
  // k mutually negative clusters give k - 1 low modes, without the constant; k positive communities give k. No
  // eigenvalue need be near 0, so a distant origin turns the ratios into differences.
  const std::int64_t count = count_before_gap(modes, -modes.back().value, n_solved);
  double share = 0;
  for (std::int64_t mode = 0; mode < count; ++mode) share += constant_share(problem, spectrum, modes[mode]);
  constexpr double kNearlyAll = 0.9;
  const auto missing = static_cast<std::int64_t>(std::ceil((kNearlyAll * static_cast<double>(n_solved)) - share));
  if (missing > 0) return count + std::min(missing, n_solved);
  return count_before_gap(modes, modes[0].value, least);
}

double gap_ratio(const LaplacianProblem& problem, const Spectrum& spectrum, std::int64_t count) {
  if (problem.components.n_large > count) return 0;
  const std::vector<Mode> modes = spectrum.arranged(spectrum.modes.size());
  const auto size = static_cast<std::int64_t>(modes.size());
  if (size <= count) return 1;
  // Beside the spare modes, the floor scores weakly connected clusters almost as high as disconnected ones.
  const double last = modes[std::min(size, count + kSpareModes) - 1].value;
  const double floor = (0.03 * last) + std::numeric_limits<double>::min();
  return (modes[count].value + floor) / (modes[count - 1].value + floor);
}

bool is_localized(const LaplacianProblem& problem, const Spectrum& spectrum, const Mode& mode, std::int64_t n_used) {
  const auto size = static_cast<double>(problem.components.size(mode.component));
  return participation_ratio(problem, spectrum, mode) < 0.1 * size / static_cast<double>(n_used);
}

bool reaches_bulk(const Spectrum& spectrum, std::int64_t count) {
  const std::vector<Mode> modes = spectrum.arranged(spectrum.modes.size());
  return modes[count - 1].value > 0.95 * modes.back().value;
}

bool gap_stands_out(const Spectrum& spectrum, std::int64_t count) {
  const std::vector<Mode> modes = spectrum.arranged(spectrum.modes.size());
  if (static_cast<std::int64_t>(modes.size()) < count + kSpareModes) return false;
  const double next = modes[count].value;
  return next - modes[count - 1].value > std::max(2 * (modes[count + kSpareModes - 1].value - next), 0.05 * next);
}

}  // namespace parlearn::detail
