// Chooses the operator and the corrector that suit a matrix, and puts the answer in order.
#include "linalg/eigensolver.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <variant>
#include <vector>

#include "linalg/lanczos/chebyshev_filter.hpp"
#include "linalg/lanczos/dense_operator.hpp"
#include "linalg/lanczos/selection.hpp"
#include "linalg/lanczos/shift_invert.hpp"
#include "linalg/signs.hpp"

namespace parlearn::detail {
namespace lanczos {
namespace {

constexpr double kMinFloatTol = 4e-6;  // the residual that products in float are sure to reach
// Not tuned: the size from which the two ends are solved apart, and the density below which a dense matrix is
// converted to sparse rows.
constexpr std::int64_t kMinSplit = 2048;
constexpr double kMaxSparseShare = 0.1;

// Sorts the pairs, moves row i to row_order[i] unless that is null, and fixes the signs.
Eigenpairs sorted_pairs(const Eigenpairs& found, const std::int32_t* row_order, Run& run) {
  const auto k = static_cast<std::int64_t>(found.values.size());
  const auto size = static_cast<std::int64_t>(found.vectors.size()) / k;
  std::vector<std::int64_t> order(k);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return found.values[a] < found.values[b]; });
  Eigenpairs pairs{{}, std::vector<double>(size * k), {}, found.norm, found.tolerance, found.converged, found.n_iter};
  for (const std::int64_t from : order) {
    pairs.values.push_back(found.values[from]);
    pairs.residuals.push_back(found.residuals[from]);
  }
  const MatrixView<double> vectors(pairs.vectors.data(), size, k);
  for_strips(size, 2 * k, run, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      double* to = vectors.row(row_order != nullptr ? row_order[row] : row);
      for (std::int64_t col = 0; col < k; ++col) to[col] = found.vectors[(row * k) + order[col]];
    }
  });
  make_largest_entries_positive(vectors, 1e-8, run);
  return pairs;
}

double known_norm(const EigenRequest& request) {
  return std::max({request.norm, std::abs(request.lower.value_or(0)), std::abs(request.upper.value_or(0))});
}

DenseMatrix<double> renumbered(MatrixView<const double> vectors, const SparseOperator& matrix, Run& run) {
  DenseMatrix<double> result(vectors.rows(), vectors.cols());
  for_strips(vectors.rows(), vectors.cols(), run, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      std::copy_n(vectors.row(matrix.order()[row]), vectors.cols(), result.row(row));
    }
  });
  return result;
}

Eigenpairs solve_sparse(const FeatureMatrix& given, EigenRequest request, Run& run) {
  const SparseOperator matrix(given, run);
  const DenseMatrix<double> locked = renumbered(request.locked, matrix, run);
  request.locked = as_input(locked);
  std::vector<double> start(request.start.size());
  for (std::size_t row = 0; row < start.size(); ++row) start[row] = request.start[matrix.order()[row]];
  request.start = start;

  SpectrumBounds spectrum = estimate_spectrum(matrix, request.seed, run);
  const Interval ritz_range = spectrum.ritz_range;
  if (request.lower)
    spectrum.estimated.low = std::max(spectrum.estimated.low, std::min(*request.lower, ritz_range.low));
  if (request.upper)
    spectrum.estimated.high = std::min(spectrum.estimated.high, std::max(*request.upper, ritz_range.high));
  request.norm = std::max({known_norm(request), -ritz_range.low, ritz_range.high});
  if (request.wanted == Wanted::kLargestMagnitude && spectrum.gershgorin.low >= 0) request.wanted = Wanted::kLargest;

  const auto solve_end = [&](const EigenRequest& end) {
    ChebyshevFilter filter(matrix, spectrum, end.wanted, run);
    ShiftInvert inverse(matrix, spectrum, end.wanted, run);
    const auto correct = [&](const RitzEstimates& estimates, MatrixView<double> residuals) {
      return inverse.correct(estimates, residuals) ? 0 : filter.correct(estimates, residuals);
    };
    return iterate(matrix, end, correct, run);
  };
  // An inverse serves one end at a time, which is worth a second solve where both ends may be crowded.
  const bool splits = request.wanted == Wanted::kLargestMagnitude &&
                      matrix.size() > std::max(kMinSplit, 8 * request.k) &&
                      ShiftInvert(matrix, spectrum, Wanted::kLargest, run).fits();
  const Eigenpairs pairs =
      splits ? largest_of_both_ends(matrix, request, solve_end, run) : select_pairs(matrix, request, solve_end, run);
  return sorted_pairs(pairs, matrix.order().data(), run);
}

// Judges by a sample of the rows. A wrong guess costs only time.
template <class Real>
bool is_mostly_zero(MatrixView<const Real> matrix) {
  const std::int64_t step = 1 + (matrix.rows() / 128);
  std::int64_t n_zeros = 0;
  std::int64_t n_seen = 0;
  for (std::int64_t row = 0; row < matrix.rows(); row += step, n_seen += matrix.cols()) {
    n_zeros += std::count(matrix.row(row), matrix.row(row) + matrix.cols(), Real{0});
  }
  return static_cast<double>(n_seen - n_zeros) < kMaxSparseShare * static_cast<double>(n_seen);
}

template <class Real>
Eigenpairs solve_stored(MatrixView<const Real> matrix, const EigenRequest& request, Run& run) {
  const bool is_small = suits_dense_solve(matrix.rows(), request);
  if (!is_small && is_mostly_zero(matrix)) return solve_sparse(matrix, request, run);
  if (!is_small && (request.allows_float || request.tol >= kMinFloatTol) &&
      request.wanted != Wanted::kSmallestMagnitude) {
    return find_eigenpairs(DenseOperator<Real, Real>(matrix), request, run);
  }
  return find_eigenpairs(DenseOperator<Real, double>(matrix), request, run);
}

Eigenpairs solve_stored(const SparseView& matrix, const EigenRequest& request, Run& run) {
  return solve_sparse(matrix, request, run);
}

}  // namespace
}  // namespace lanczos

Eigenpairs find_eigenpairs(const SymmetricOperator& matrix, const EigenRequest& request, Run& run) {
  EigenRequest bounded = request;
  bounded.norm = lanczos::known_norm(request);
  const auto solve_end = [&](const EigenRequest& end) { return lanczos::iterate(matrix, end, {}, run); };
  return lanczos::sorted_pairs(lanczos::select_pairs(matrix, bounded, solve_end, run), nullptr, run);
}

Eigenpairs find_eigenpairs(const FeatureMatrix& matrix, const EigenRequest& request, Run& run) {
  return std::visit([&](const auto& view) { return lanczos::solve_stored(view, request, run); }, matrix.view());
}

}  // namespace parlearn::detail
