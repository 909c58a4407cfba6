#include "spectral/laplacian.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "spectral/state.hpp"

namespace parlearn::detail {
namespace {

// Past a network's communities, eigenvalues are packed so closely that parting them would take most of the time.
// If a short, loose solve shows that the last `n_rough` lie that far up, its estimates of them stand.
Eigenpairs solve_sparing(const FeatureMatrix& matrix, EigenRequest request, std::int64_t n_rough, Run& run) {
  constexpr double kFarUp = 0.1;
  if (n_rough == 0) return find_eigenpairs(matrix, request, run);
  EigenRequest loose = request;
  loose.tol = 3e-3;
  loose.max_iter = 4;
  Eigenpairs pairs = find_eigenpairs(matrix, loose, run);
  if (!pairs.converged || pairs.values.back() - *request.lower < kFarUp) {
    pairs = {};
    return find_eigenpairs(matrix, request, run);
  }
  const std::int64_t width = std::exchange(request.k, request.k - n_rough);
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
Eigenpairs solve_component(const Network& network, std::int64_t component, const std::vector<double>& roots,
                           const EigenRequest& request, std::int64_t n_rough, Run& run) {
  const Weights& graph = network.graph;
  const Span<const std::int32_t> nodes = network.components.nodes_in(component);
  const std::int64_t first = network.components.offsets[component];
  const std::int64_t size = nodes.size();
  std::vector<double> scales(size);
  std::transform(roots.begin(), roots.end(), scales.begin(), [](double root) { return 1 / root; });
  const auto list = [&](std::int64_t row, const auto& emit) {
    bool lacks_diagonal = !network.laplacian.normalized;
    const double diagonal = network.degrees[nodes[row]] * scales[row] * scales[row];
    graph.for_each_edge(nodes[row], [&](std::int32_t other, double weight) {
      const std::int64_t col = network.components.places[other] - first;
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
    return solve_sparing(collect_weights(size, grain, list, run).view(), request, n_rough, run);
  }

  require_memory(8 * static_cast<double>(size * size), "the Laplacian");
  Coordinates dense(size, size);
  run.for_ranges(size, grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      list(row, [&](std::int64_t col, double value) { dense.row(row)[col] = value; });
    }
  });
  return solve_sparing(dense.view(), request, n_rough, run);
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

bool has_constant_vector(const Network& network, std::int64_t component) {
  if (network.tau > 0) return false;
  if (!network.laplacian.is_signed) return true;
  bool friendly = true;
  for (const std::int32_t node : network.components.nodes_in(component)) {
    network.graph.for_each_edge(node,
                                [&](std::int32_t /*other*/, double weight) { friendly = friendly && weight > 0; });
    if (!friendly) break;
  }
  return friendly;
}

Eigenpairs lowest_eigenpairs(const Network& network, std::int64_t component, EigenRequest request, std::int64_t n_rough,
                             Run& run) {
  const Span<const std::int32_t> nodes = network.components.nodes_in(component);
  const bool normalized = network.laplacian.normalized;
  Eigenpairs pairs;
  if (nodes.size() == 1) {
    put_first({1}, network.tau > 0 ? 1 : 0, pairs);
    return pairs;
  }
  std::vector<double> roots;
  double volume = 0;
  double largest_degree = 0;
  for (const std::int32_t node : nodes) {
    roots.push_back(std::sqrt(network.mass(node)));
    volume += network.mass(node);
    largest_degree = std::max(largest_degree, network.degrees[node]);
  }
  std::vector<double> constant;
  if (has_constant_vector(network, component)) {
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
    pairs = solve_component(network, component, roots, request, n_rough, run);
    for (double& value : pairs.values) value = unit * std::max(0.0, value - *request.lower);
    for (double& residual : pairs.residuals) residual *= unit;
    pairs.tolerance *= unit;
  }
  if (!constant.empty()) put_first(constant, 0, pairs);
  return pairs;
}

}  // namespace parlearn::detail
