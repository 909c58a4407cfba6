#pragma once
#include <cstdint>
#include <vector>

#include "linalg/eigensolver.hpp"
#include "spectral/components.hpp"
#include "spectral/settings.hpp"

namespace parlearn::detail {

/// A graph, with the degrees, components and regularization that define its Laplacian.
struct LaplacianProblem {
  /// A node's weight in the inner product: its degree plus tau if normalized, else 1. Never 0.
  [[nodiscard]] double mass(std::int64_t node) const {
    return laplacian.normalized && degrees[node] + tau > 0 ? degrees[node] + tau : 1;
  }

  const Weights& graph;
  Laplacian laplacian;
  std::vector<double> degrees;
  Components components;
  double tau = 0;
};

/// Is the constant an eigenvector of this component, with eigenvalue 0?
bool has_constant_vector(const LaplacianProblem& problem, std::int64_t component);

/// The lowest request.k eigenpairs of one component's Laplacian, with a row for each of its nodes.
/// The last `n_loose`, which must not include the first, need not meet request.tol.
Eigenpairs lowest_eigenpairs(const LaplacianProblem& problem, std::int64_t component, EigenRequest request,
                             std::int64_t n_loose, Run& run);

}  // namespace parlearn::detail
