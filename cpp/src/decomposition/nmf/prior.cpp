#include "decomposition/nmf/prior.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "linalg/cholesky.hpp"

namespace parlearn::detail::nmf {

double Prior::cost(const double* w) const {
  double total = 0;
  for (std::int64_t at = 0; at < precision.rows(); ++at) {
    total += w[at] * ((std::inner_product(w, w + precision.cols(), precision.row(at), 0.0) / 2) - rhs[at]);
  }
  return total;
}

// The correlations shrink as if there were as many more rows as components, with none. So the matrix has an inverse.
std::vector<double> weight_moments(const DenseMatrix<double>& w, double dispersion, Run& run) {
  const std::int64_t size = w.cols();
  const auto rows = static_cast<double>(w.rows());
  const DenseMatrix<double> gram = gram_of(w, run);
  std::vector<double> moments = column_sums(w, run);
  moments.resize((1 + size) * size);
  for (std::int64_t at = 0; at < size; ++at) moments[at] /= rows;
  const double kept = rows / (rows + static_cast<double>(size));
  for (std::int64_t at = 0; at < size; ++at) {
    double* row = moments.data() + ((1 + at) * size);
    for (std::int64_t other = 0; other < size; ++other) {
      row[other] = ((gram(at, other) / rows) - (moments[at] * moments[other])) / dispersion * (other == at ? 1 : kept);
    }
    row[at] += 1e-9 * gram(at, at) / rows / dispersion;  // above the rounding of that difference
  }
  return moments;
}

// The precision is L^-T L^-1, for the covariance L L'. A component that no row used has no variance, and is left free.
Prior prior_from(const std::vector<double>& moments, std::int64_t size, Run& run) {
  const DenseMatrix<double> covariance =
      copy_as<double>(MatrixView<const double>(moments.data() + size, size, size), run);
  DenseMatrix<double> inverse = gram_of(inverse_cholesky(covariance, 0, std::numeric_limits<double>::min(), run), run);
  std::vector<double> rhs(size);
  for (std::int64_t at = 0; at < size; ++at) {
    rhs[at] = std::inner_product(inverse.row(at), inverse.row(at) + size, moments.begin(), 0.0);
  }
  return {std::move(inverse), std::move(rhs)};
}

}  // namespace parlearn::detail::nmf
