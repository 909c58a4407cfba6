#include "spectral/laplacian.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "spectral/state.hpp"

namespace parlearn::detail {
namespace {

// Beyond a network's communities, the eigenvalues of the bulk are so close that resolving them would take most of the
// time. If a short solve at a loose tolerance shows that the last `n_loose` lie in the bulk, its estimates are kept.
Eigenpairs solve_with_loose_tail(const FeatureMatrix& matrix, EigenRequest request, std::int64_t n_loose, Run& run) {
  constexpr double kMinBulkEigenvalue = 0.1;
  if (n_loose == 0) return find_eigenpairs(matrix, request, run);
  EigenRequest loose = request;
  loose.tol = 3e-3;
  loose.max_iter = 4;
  Eigenpairs pairs = find_eigenpairs(matrix, loose, run);
  if (!pairs.converged || pairs.values.back() - *request.lower < kMinBulkEigenvalue) {
    pairs = {};
    return find_eigenpairs(matrix, request, run);
  }
  const std::int64_t width = std::exchange(request.k, request.k - n_loose);
  if (request.k == 0) return pairs;
  const Eigenpairs exact = find_eigenpairs(matrix, request, run);
  std::copy(exact.values.begin(), exact.values.end(), pairs.values.begin());
  std::copy(exact.residuals.begin(), exact.residuals.end(), pairs.residuals.begin());
  for (std::int64_t row = 0; row < matrix.rows(); ++row) {
    std::copy_n(&exact.vectors[row * request.k], request.k, &pairs.vectors[row * width]);
  }
  pairs.tolerance = exact.tolerance;
  pairs.n_iter = exact.n_iter;
  return pairs;
}

// Solves diag(1 / roots) (D - W) diag(1 / roots). A normalized Laplacian is left without its diagonal of ones.
Eigenpairs solve_component(const LaplacianProblem& problem, std::int64_t component, const std::vector<double>& roots,
                           const EigenRequest& request, std::int64_t n_loose, Run& run) {
  const Weights& graph = problem.graph;
  const Span<const std::int32_t> nodes = problem.components.nodes_in(component);
  const std::int64_t first = problem.components.offsets[component];
  const std::int64_t size = nodes.size();
  std::vector<double> scales(size);
  std::transform(roots.begin(), roots.end(), scales.begin(), [](double root) { return 1 / root; });
  const auto list = [&](std::int64_t row, const auto& emit) {
    bool lacks_diagonal = !problem.laplacian.normalized;
    const double diagonal = problem.degrees[nodes[row]] * scales[row] * scales[row];
    graph.for_each_edge(nodes[row], [&](std::int32_t other, double weight) {
      const std::int64_t col = problem.components.places[other] - first;
      if (col < 0 || col >= size) return;
      if (col > row && std::exchange(lacks_diagonal, false)) emit(row, diagonal);
      emit(col, -weight * (scales[row] * scales[col]));
    });
    if (lacks_diagonal) emit(row, diagonal);
  };
  std::int64_t stored = 0;
  for (const std::int32_t node : nodes) stored += graph.row_size(node);
  const std::int64_t grain = 1 + ((std::int64_t{1} << 16) * size / (stored + size));
  if (2 * stored < size * size) {
    return solve_with_loose_tail(collect_weights(size, grain, list, run).view(), request, n_loose, run);
  }

  require_memory(8 * static_cast<double>(size * size), "the Laplacian");
  Coordinates dense(size, size);
  run.for_ranges(size, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      list(row, [&](std::int64_t col, double value) { dense.row(row)[col] = value; });
    }
  });
  return solve_with_loose_tail(dense.view(), request, n_loose, run);
}

void put_first(const std::vector<double>& vector, double value, Eigenpairs& pairs) {
  const auto count = static_cast<std::int64_t>(pairs.values.size());
  std::vector<double> vectors(vector.size() * (count + 1));
  for (std::size_t row = 0; row < vector.size(); ++row) {
    vectors[row * (count + 1)] = vector[row];
    std::copy_n(pairs.vectors.data() + (row * count), count, vectors.data() + (row * (count + 1)) + 1);
  }
  pairs.vectors = std::move(vectors);
  pairs.values.insert(pairs.values.begin(), value);
  pairs.residuals.insert(pairs.residuals.begin(), 0);
}

}  // namespace

bool has_constant_vector(const LaplacianProblem& problem, std::int64_t component) {
  if (problem.tau > 0) return false;
  if (!problem.laplacian.is_signed) return true;
  bool all_positive = true;
  for (const std::int32_t node : problem.components.nodes_in(component)) {
    problem.graph.for_each_edge(
        node, [&](std::int32_t /*other*/, double weight) { all_positive = all_positive && weight > 0; });
    if (!all_positive) break;
  }
  return all_positive;
}

Eigenpairs lowest_eigenpairs(const LaplacianProblem& problem, std::int64_t component, EigenRequest request,
                             std::int64_t n_loose, Run& run) {
  const Span<const std::int32_t> nodes = problem.components.nodes_in(component);
  const bool normalized = problem.laplacian.normalized;
  Eigenpairs pairs;
  if (nodes.size() == 1) {
    put_first({1}, problem.tau > 0 ? 1 : 0, pairs);
    return pairs;
  }
  std::vector<double> roots;
  double volume = 0;
  double largest_degree = 0;
  for (const std::int32_t node : nodes) {
    roots.push_back(std::sqrt(problem.mass(node)));
    volume += problem.mass(node);
    largest_degree = std::max(largest_degree, problem.degrees[node]);
  }
  std::vector<double> constant;
  if (has_constant_vector(problem, component)) {
    for (const double root : roots) constant.push_back(root / std::sqrt(volume));
    request.locked = {constant.data(), nodes.size(), 1};
    --request.k;
  }
  if (request.k > 0) {
    // An unnormalized Laplacian is solved in units of its largest degree, so that the weights' scale does not matter.
    const double unit = normalized ? 1 : largest_degree;
    if (!normalized) roots.assign(roots.size(), std::sqrt(unit));
    request.lower = normalized ? -1 : 0;
    request.upper = *request.lower + 2;
    pairs = solve_component(problem, component, roots, request, n_loose, run);
    for (double& value : pairs.values) value = unit * std::max(0.0, value - *request.lower);
    for (double& residual : pairs.residuals) residual *= unit;
    pairs.tolerance *= unit;
  }
  if (!constant.empty()) put_first(constant, 0, pairs);
  return pairs;
}

}  // namespace parlearn::detail
