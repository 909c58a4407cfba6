#pragma once
#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "linalg/dense_matrix.hpp"
#include "linalg/eigensolver.hpp"
#include "linalg/symmetric_operator.hpp"

namespace parlearn::detail::lanczos {

/// The block of Ritz pairs that is being improved, the most wanted first. Those after the first k are guard vectors,
/// which widen the gap to the unwanted part of the spectrum.
struct RitzEstimates {
  std::int64_t k = 0;
  std::int64_t n_locked = 0;
  MatrixView<double> vectors;  ///< The locked vectors, and then the block's.
  std::vector<double> values;
  std::vector<double> residuals;
  std::vector<double> goals;         ///< The residual that each pair aims for.
  std::vector<std::int64_t> active;  ///< The pairs that are short of it, ascending.
  double lowest = 0;                 ///< This and the next are over all the basis's Ritz values.
  double highest = 0;

  [[nodiscard]] double worst_residual() const { return *std::max_element(residuals.begin(), residuals.begin() + k); }
};

/// Replaces the residuals of the active pairs by better directions in which to search, and returns its work as a
/// multiple of the rest of an iteration's. It affects only the speed, never what is found.
using Corrector = std::function<double(const RitzEstimates& estimates, MatrixView<double> residuals)>;

/// Would a basis for this request fill so much of the space that a dense solve is quicker?
bool suits_dense_solve(std::int64_t size, const EigenRequest& request);

/// Solves the whole problem in O(size^3), for any `wanted` but kBothEnds. Here and below, pairs come the most wanted
/// first, with either sign.
Eigenpairs solve_densely(const SymmetricOperator& matrix, const EigenRequest& request, Run& run);

/// Thick-restart block Lanczos, for the smallest, the largest or the largest in magnitude. `corrector` may be empty.
/// By magnitude, pairs within the tolerance have still not converged if a larger value may be missing.
Eigenpairs iterate(const SymmetricOperator& matrix, const EigenRequest& request, const Corrector& corrector, Run& run);

}  // namespace parlearn::detail::lanczos
