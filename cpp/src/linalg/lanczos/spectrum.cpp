#include "linalg/lanczos/spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "linalg/dense_matrix.hpp"
#include "linalg/symmetric_eigen.hpp"
#include "support/random.hpp"

namespace parlearn::detail::lanczos {
namespace {

// Not tuned. Extreme Ritz values converge in a few steps, and the filter widens an interval that proves too narrow.
constexpr std::int64_t kSteps = 20;
constexpr double kMargin = 0.02;

Interval gershgorin_interval(const SparseOperator& matrix) {
  const double* diagonal = matrix.rows().diagonal;
  Interval interval{diagonal[0], diagonal[0]};
  for (std::int64_t row = 0; row < matrix.size(); ++row) {
    interval.low = std::min(interval.low, diagonal[row] - matrix.radius(row));
    interval.high = std::max(interval.high, diagonal[row] + matrix.radius(row));
  }
  return interval;
}

struct Recurrence {
  std::vector<double> diagonal;
  std::vector<double> subdiagonal;  // the last leads out of the Krylov space
};

// The three-term recurrence alone: lost orthogonality only repeats Ritz values.
Recurrence run_recurrence(const SparseOperator& matrix, std::uint64_t seed, double breakdown_tolerance, Run& run) {
  const kernels::SplitRows<double> rows = matrix.rows();
  Buffer<double> current(matrix.size());
  Buffer<double> other(matrix.size());
  std::vector<double> terms(matrix.n_parts());
  const auto sum_rows = [&](const auto& term_of) {
    matrix.for_parts(run, [&](std::int64_t part, std::int64_t begin, std::int64_t end) {
      double sum = 0;
      for (std::int64_t row = begin; row < end; ++row) sum += term_of(row);
      terms[part] = sum;
    });
    return std::accumulate(terms.begin(), terms.end(), 0.0);
  };
  // Vectors are stored unscaled, beside their lengths.
  double length = std::sqrt(sum_rows([&](std::int64_t row) {
    current[row] = Random(seed, Stream::kKrylov, ~row).uniform() - 0.5;
    return current[row] * current[row];
  }));
  double length_before = 1;
  Recurrence result;
  for (std::int64_t step = 0; step < kSteps; ++step) {
    const double scale = 1 / length;
    const double back = length / length_before;
    const double alpha = sum_rows([&](std::int64_t row) {
      double sum = rows.diagonal[row] * current[row];
      for (std::int64_t at = rows.offsets[row]; at < rows.offsets[row + 1]; ++at) {
        sum += rows.values[at] * current[rows.indices[at]];
      }
      other[row] = (scale * sum) - (back * other[row]);
      return other[row] * scale * current[row];
    });
    length_before = std::exchange(length, std::sqrt(sum_rows([&](std::int64_t row) {
                                    other[row] -= alpha * scale * current[row];
                                    return other[row] * other[row];
                                  })));
    std::swap(current, other);
    result.diagonal.push_back(alpha);
    result.subdiagonal.push_back(length);
    if (length <= breakdown_tolerance) break;
  }
  return result;
}

}  // namespace

SpectrumBounds estimate_spectrum(const SparseOperator& matrix, std::uint64_t seed, Run& run) {
  const Interval gershgorin = gershgorin_interval(matrix);
  const Recurrence recurrence = run_recurrence(matrix, seed, 1e-12 * std::max(-gershgorin.low, gershgorin.high), run);
  const auto size = static_cast<std::int64_t>(recurrence.diagonal.size());
  const DenseMatrix<double> vectors(size, size);
  for (std::int64_t at = 0; at < size; ++at) {
    vectors(at, at) = recurrence.diagonal[at];
    if (at > 0) vectors(at, at - 1) = vectors(at - 1, at) = recurrence.subdiagonal[at - 1];
  }
  const std::vector<double> values = diagonalize(vectors, run);
  const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
  // An end moves out by its Ritz pair's residual, and by a share of its distance from the mean eigenvalue.
  const auto margin = [&](std::vector<double>::const_iterator end) {
    const double residual = std::abs(recurrence.subdiagonal.back() * vectors(end - values.begin(), size - 1));
    return residual + (kMargin * std::abs(*end - recurrence.diagonal[0]));
  };
  const Interval estimated{std::max(gershgorin.low, *lowest - margin(lowest)),
                           std::min(gershgorin.high, *highest + margin(highest))};
  return {gershgorin, estimated, {*lowest, *highest}};
}

}  // namespace parlearn::detail::lanczos
