#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "parlearn/feature_matrix.hpp"
#include "parlearn/run_context.hpp"
#include "parlearn/views.hpp"

namespace parlearn {

struct EigshOptions {
  std::int64_t k = 6;  ///< How many eigenpairs, from 1 to the size of the matrix.
  /// "LA", "SA": largest or smallest. "LM", "SM": the same by magnitude. "BE": half from each end, the odd one large.
  std::string which = "LM";
  /// The largest residual allowed, as a share of the matrix's norm. 0 means the precision of the matrix's type.
  double tol = 0;
  Span<const double> v0;                ///< A vector to add to the random start, or nothing.
  std::optional<std::int64_t> ncv;      ///< How many basis vectors to keep. It is kept within what works well.
  std::optional<std::int64_t> maxiter;  ///< The most times that the basis is extended.
  std::uint64_t seed = 0;               ///< Drives the random start.
};

struct Eigenpairs {
  std::vector<double> values;  ///< Ascending, each as often as it is repeated.
  /// Row-major, with a column for each value. Columns are orthonormal, and each one's largest entry is positive.
  std::vector<double> vectors;
  std::vector<double> residuals;  ///< ||A x - value x|| for each pair, from a fresh product.
  double norm = 0;                ///< An estimate of the matrix's 2-norm, from below.
  double tolerance = 0;           ///< The residual at or below which a pair has converged.
  bool converged = false;         ///< Have all pairs converged? If not, they are the best that were found.
  std::int64_t n_iter = 0;        ///< How many times the basis was extended.
};

/// Some eigenpairs of a symmetric matrix, dense or sparse. Failure to converge is reported in the result.
/// Throws std::invalid_argument on a bad option, or a matrix that is not square, finite and symmetric.
[[nodiscard]] Eigenpairs eigsh(const FeatureMatrix& matrix, const EigshOptions& options = {},
                               const RunContext& context = {});

}  // namespace parlearn
