#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "decomposition/svd/solvers.hpp"

namespace parlearn::detail::svd {

struct SvdRequest {
  std::int64_t all_rows = 0;  ///< Over all ranks.
  double trace = 0;           ///< The sum of all the squared singular values.
  /// How many are wanted: a count; or the fewest that hold more than a share of the trace; or by a rule that sees all.
  std::int64_t k = 0;
  std::optional<double> share;
  CountRule rule;
  bool prefers_direct = false;
  bool prefers_speed = false;  ///< On large dense data, Lanczos may stop once it has done a randomised method's work.
  /// If given, a randomised answer will do where it is quicker: this many power steps, on k + n_oversamples vectors.
  std::optional<std::int64_t> power_steps;
  std::int64_t n_oversamples = 0;
  double tol = 0;
  std::uint64_t seed = 0;
};

struct SingularVectors {
  std::vector<double> squares;  ///< The squared singular values, descending.
  double rest = 0;              ///< The sum of the others.
  DenseMatrix<double> axes;     ///< The right singular vectors, as columns, each with its largest entry positive.
  std::string solver;           ///< "covariance", "gram", "lanczos" or "randomized".
  bool converged = true;
  std::vector<Progress> history;
};

/// Collective: the leading singular values and vectors of all ranks' rows, by whichever method suits their shape.
SingularVectors find_singular_vectors(const DataMatrix& matrix, const SvdRequest& request, Run& run);

}  // namespace parlearn::detail::svd
