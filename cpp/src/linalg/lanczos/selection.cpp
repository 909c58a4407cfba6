#include "linalg/lanczos/selection.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/lanczos/iteration.hpp"
#include "linalg/lanczos/ritz.hpp"
#include "support/random.hpp"

namespace parlearn::detail::lanczos {
namespace {

// Sizes up to which an O(size^3) dense solve is affordable: after a failure to converge, and from the start for
// interior values, which converge slowly. They are not tuned.
constexpr std::int64_t kMaxFallbackSize = 2048;
constexpr std::int64_t kMaxDenseInteriorSize = 600;
constexpr double kSquaredFloor = 1e-9;  // squaring the matrix squares the ratio of its norm to the gaps

class SquaredOperator : public SymmetricOperator {
 public:
  explicit SquaredOperator(const SymmetricOperator& matrix) : matrix_(matrix) {}

  [[nodiscard]] std::int64_t size() const override { return matrix_.size(); }
  [[nodiscard]] bool rounds_to_float() const override { return matrix_.rounds_to_float(); }
  void apply(MatrixView<const double> in, MatrixView<double> out, Run& run) const override {
    const DenseMatrix<double> once(size(), in.cols());
    matrix_.apply(in, once, run);
    matrix_.apply(as_input(once), out, run);
  }

 private:
  const SymmetricOperator& matrix_;
};

MatrixView<double> vectors_of(Eigenpairs& pairs, std::int64_t size) {
  return {pairs.vectors.data(), size, static_cast<std::int64_t>(pairs.values.size())};
}

// Sets the vectors side by side.
std::vector<double> join_columns(MatrixView<const double> left, MatrixView<double> right, Run& run) {
  std::vector<double> joined(right.rows() * (left.cols() + right.cols()));
  const MatrixView<double> both(joined.data(), right.rows(), left.cols() + right.cols());
  for_strips(both.rows(), both.cols(), run, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    copy_matrix(rows_of(left, begin, end), rows_of(columns_of(both, 0, left.cols()), begin, end));
    copy_matrix(rows_of(right, begin, end), rows_of(columns_of(both, left.cols(), right.cols()), begin, end));
  });
  return joined;
}

// Takes the k best Ritz pairs in the span of the vectors X that were found and, for interior values, of A X. Their
// residuals are measured against the matrix itself, whatever was locked or squared to find X.
Eigenpairs refine(const SymmetricOperator& matrix, const EigenRequest& request, MatrixView<double> found,
                  double tolerance, Run& run) {
  const bool is_interior = request.wanted == Wanted::kSmallestMagnitude;
  Basis basis(matrix, request.locked, (is_interior ? 4 : 2) * found.cols(), 0, run);
  copy_matrix(found, basis.spare(found.cols()));
  basis.extend(found.cols());
  const auto diagonalize_basis = [&] {
    const RitzPairs ritz(basis.projection(), Wanted::kSmallest, run);
    return basis.restart(ritz.restart(basis.size(), basis.size(), {}, run), basis.size());
  };
  std::vector<double> residuals = diagonalize_basis();
  if (is_interior) {
    basis.extend(found.cols());
    residuals = diagonalize_basis();
  }
  // A mixture of large values of both signs has a small Ritz value, but a large residual.
  const auto reach = [&](std::int64_t at) {
    return sort_key(basis.projection()(at, at), request.wanted) + residuals[at];
  };
  std::vector<std::int64_t> order(basis.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](auto left, auto right) { return reach(left) < reach(right); });
  order.resize(request.k);
  return basis.pairs(order, residuals, tolerance);
}

// The second end is kept orthogonal to the first, since both may reach into one repeated eigenvalue.
Eigenpairs both_ends(const SymmetricOperator& matrix, const EigenRequest& request, std::int64_t count,
                     const EndSolver& solve_end, Run& run) {
  const std::int64_t size = matrix.size();
  EigenRequest half = request;
  half.wanted = Wanted::kLargest;
  half.k = count - (count / 2);
  if (count == 1) return solve_end(half);
  const double share = 2 * std::sqrt(static_cast<double>(count));  // refining may mix the residuals
  half.tol = request.tol / share;
  Eigenpairs high = solve_end(half);
  const std::vector<double> locked = join_columns(request.locked, vectors_of(high, size), run);
  half.locked = {locked.data(), size, request.locked.cols() + half.k};
  half.wanted = Wanted::kSmallest;
  half.k = count / 2;
  half.norm = high.norm;
  Eigenpairs low = solve_end(half);

  std::vector<double> both = join_columns(as_input(vectors_of(low, size)), vectors_of(high, size), run);
  const double tolerance = std::max(low.tolerance, request.tol * low.norm);
  Eigenpairs pairs = refine(matrix, request, {both.data(), size, count}, tolerance, run);
  pairs.converged = pairs.converged && (request.k == count || (low.converged && high.converged));
  pairs.norm = low.norm;
  pairs.n_iter = low.n_iter + high.n_iter;
  return pairs;
}

// The smallest eigenvalues of A^2. Its eigenvectors may mix those of A for a value and its negative; A X separates
// them.
Eigenpairs interior(const SymmetricOperator& matrix, const EigenRequest& request, Run& run) {
  if (matrix.size() <= kMaxDenseInteriorSize) return solve_densely(matrix, request, run);
  EigenRequest squared = request;
  squared.wanted = Wanted::kSmallest;
  squared.tol = request.tol * request.tol;
  squared.norm = request.norm * request.norm;
  squared.lower = squared.upper = std::nullopt;
  Eigenpairs found = iterate(SquaredOperator(matrix), squared, {}, run);
  const double norm = std::sqrt(found.norm);
  const double tolerance = std::max(request.tol, kSquaredFloor) * norm;
  Eigenpairs pairs = refine(matrix, request, vectors_of(found, matrix.size()), tolerance, run);
  pairs.norm = norm;
  pairs.n_iter = found.n_iter;
  return pairs;
}

// The sign of a random vector's Rayleigh quotient.
double likely_sign(const SymmetricOperator& matrix, std::uint64_t seed, Run& run) {
  const DenseMatrix<double> vector(matrix.size(), 1);
  const DenseMatrix<double> image(matrix.size(), 1);
  Random random(seed, Stream::kKrylov);
  for (std::int64_t row = 0; row < matrix.size(); ++row) vector(row, 0) = random.uniform() - 0.5;
  matrix.apply(as_input(vector), image, run);
  return inner_products<double>(vector, image, run)(0, 0) < 0 ? -1 : 1;
}

// An end of the spectrum is the answer if the values left out, which lie beyond its last, are larger in magnitude.
Eigenpairs nearest_zero(const SymmetricOperator& matrix, const EigenRequest& request, const EndSolver& solve_end,
                        Run& run) {
  const double sign = likely_sign(matrix, request.seed, run);
  EigenRequest end = request;
  end.wanted = sign < 0 ? Wanted::kLargest : Wanted::kSmallest;
  Eigenpairs pairs = solve_end(end);
  if (sign * (pairs.values.front() + pairs.values.back()) >= -2 * pairs.tolerance) return pairs;
  return interior(matrix, request, run);
}

}  // namespace

Eigenpairs select_pairs(const SymmetricOperator& matrix, const EigenRequest& request, const EndSolver& solve_end,
                        Run& run) {
  const auto solve_any_end = [&](const EigenRequest& end) {
    return suits_dense_solve(matrix.size(), end) ? solve_densely(matrix, end, run) : solve_end(end);
  };
  if (request.wanted != Wanted::kBothEnds && suits_dense_solve(matrix.size(), request)) {
    return solve_densely(matrix, request, run);
  }
  // Unless told when to stop, a small problem iterates for about as long as a dense solve takes, and then falls back on
  // one.
  const bool has_fallback = !request.max_iter && matrix.size() <= kMaxFallbackSize;
  EigenRequest limited = request;
  if (has_fallback) limited.max_iter = 50 + (matrix.size() * matrix.size() / (40 * (request.k + 16)));
  const auto with_fallback = [&](Eigenpairs pairs, const EigenRequest& asked) {
    return has_fallback && !pairs.converged ? solve_densely(matrix, asked, run) : std::move(pairs);
  };
  if (request.wanted == Wanted::kSmallestMagnitude) {
    return with_fallback(nearest_zero(matrix, limited, solve_end, run), request);
  }
  const EndSolver solve_with_fallback = [&](const EigenRequest& end) { return with_fallback(solve_any_end(end), end); };
  if (request.wanted == Wanted::kBothEnds) return both_ends(matrix, limited, request.k, solve_with_fallback, run);
  Eigenpairs pairs = solve_end(limited);
  const bool misses_a_value =
      !pairs.converged && *std::max_element(pairs.residuals.begin(), pairs.residuals.end()) <= pairs.tolerance;
  if (misses_a_value) pairs = largest_of_both_ends(matrix, limited, solve_with_fallback, run);
  return with_fallback(std::move(pairs), request);
}

Eigenpairs largest_of_both_ends(const SymmetricOperator& matrix, const EigenRequest& request,
                                const EndSolver& solve_end, Run& run) {
  return both_ends(matrix, request, 2 * request.k, solve_end, run);
}

}  // namespace parlearn::detail::lanczos
