#pragma once
// The two ways to the leading eigenpairs of a NormalMatrix.
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "decomposition/svd/normal_matrix.hpp"

namespace parlearn::detail::svd {

/// An eigenvalue below this share of the largest is 0 but for rounding.
inline constexpr double kZeroTolerance = 1e-26;

struct Pairs {
  std::vector<double> values;   ///< Descending, and at least as many as the vectors.
  DenseMatrix<double> vectors;  ///< As columns.
  bool converged = true;
  bool is_approximate = false;  ///< Lanczos stopped at plan.approximate_after.
};

/// How many pairs to keep, given all the values.
using CountRule = std::function<std::int64_t(const std::vector<double>& values)>;

/// Forms the matrix, and gives all the values. Those that are kept, or all if `needs_all`, are as accurate as a
/// singular value decomposition's, however small.
Pairs solve_directly(NormalMatrix& matrix, const CountRule& count_of, bool needs_all, GramPrecision precision,
                     Run& run);

struct KrylovPlan {
  std::int64_t k = 0;
  std::int64_t block = 0;     ///< A multiple of 8, as is the next.
  std::int64_t capacity = 0;  ///< Of the basis.
  std::int64_t max_steps = 0;
  double tol = 0;    ///< For a pair's residual, over its value.
  double trace = 0;  ///< Of the matrix; positive.
  GramPrecision precision = GramPrecision::kDouble;
  std::uint64_t seed = 0;
  std::optional<std::int64_t> approximate_after;  ///< After which an approximate answer is accepted.

  /// The least size of a matrix that leaves the basis room.
  [[nodiscard]] std::int64_t min_size() const { return k + capacity + (4 * block); }
};

/// Thick-restart block Lanczos. It finds up to plan.block copies of a repeated value, and logs the residuals
/// at each Rayleigh-Ritz step. After max_steps it gives what it has.
Pairs solve_by_lanczos(NormalMatrix& matrix, const KrylovPlan& plan, std::vector<Progress>& history, Run& run);

}  // namespace parlearn::detail::svd
