#pragma once
// Extreme eigenpairs of a symmetric matrix, for callers inside the library. Matrices are not checked.
#include <cstdint>
#include <optional>

#include "core/run.hpp"
#include "linalg/symmetric_operator.hpp"
#include "parlearn/eigsh.hpp"

namespace parlearn::detail {

enum class Wanted : std::uint8_t { kSmallest, kLargest, kLargestMagnitude, kSmallestMagnitude, kBothEnds };

struct EigenRequest {
  std::int64_t k = 1;  ///< From 1 to the size less the locked vectors, which it does not count.
  Wanted wanted = Wanted::kSmallest;
  /// A pair has converged once its residual is at most tol times the norm. Where the wanted values lie much closer
  /// than that to their end's bound (or to 0, without one), the solver goes further, so as to tell them apart.
  double tol = 0;
  bool allows_float = false;    ///< May a dense float matrix be multiplied in float, even if that cannot reach tol?
  std::optional<double> lower;  ///< No eigenvalue is below this.
  std::optional<double> upper;  ///< No eigenvalue is above this.
  double norm = 0;              ///< The norm is taken to be at least this, and the bounds' magnitudes.
  /// Known eigenvectors, as orthonormal columns (size x count). They are projected out of the matrix, residuals too.
  MatrixView<const double> locked;
  Span<const double> start;  ///< Joins the random start.
  std::optional<std::int64_t> basis_size;
  std::optional<std::int64_t> max_iter;
  std::uint64_t seed = 0;
};

/// The options that have a counterpart, checked against the matrix's size. Throws std::invalid_argument.
EigenRequest request_from(const EigshOptions& options, std::int64_t size);

/// Values ascend whichever end is wanted. Both triangles must be stored; a diagonal need not be.
/// Dense or sparse, float or double. A dense matrix is not copied.
Eigenpairs find_eigenpairs(const FeatureMatrix& matrix, const EigenRequest& request, Run& run);

Eigenpairs find_eigenpairs(const SymmetricOperator& matrix, const EigenRequest& request, Run& run);

}  // namespace parlearn::detail
