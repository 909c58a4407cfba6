#pragma once
// What the training rows say about a row with missing entries, whose observed entries alone may not determine its
// weights.
#include <vector>

#include "decomposition/nmf/factors.hpp"

namespace parlearn::detail::nmf {

/// A Gaussian over a row of W, in the units of the objective: it costs w' precision w / 2 - rhs' w.
struct Prior {
  DenseMatrix<double> precision;
  std::vector<double> rhs;

  [[nodiscard]] double cost(const double* w) const;
};

/// The mean of W's rows, then their covariance divided by the dispersion: (1 + components) x components, row by row.
/// The dispersion is twice the divergence that an entry can expect; for the squared error, the variance of the noise.
std::vector<double> weight_moments(const DenseMatrix<double>& w, double dispersion, Run& run);

Prior prior_from(const std::vector<double>& moments, std::int64_t size, Run& run);

}  // namespace parlearn::detail::nmf
