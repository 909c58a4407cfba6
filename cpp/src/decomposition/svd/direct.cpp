// A Gram matrix squares the condition number: its small eigenvalues are lost in the rounding of the large ones. The
// span of their vectors is not. So the data is projected on that space, and its much smaller Gram matrix is solved in
// turn.
#include <algorithm>
#include <functional>
#include <utility>

#include "decomposition/svd/solvers.hpp"
#include "linalg/symmetric_eigen.hpp"

namespace parlearn::detail::svd {
namespace {

constexpr double kDoubleRange = 1e-7;  // a value this far below the largest still has about 9 digits
constexpr double kFloatRange = 1e-3;   // and one this far below its own columns' squares, about 5

std::int64_t first_below_range(const std::vector<double>& values) {
  return std::find_if(values.begin(), values.end(), [&](double value) { return value < kDoubleRange * values[0]; }) -
         values.begin();
}

// Float rounding is relative to each entry's row and column, so a small value that comes of small columns is safe.
std::int64_t first_lost_to_float(const Pairs& pairs, const std::vector<double>& diagonal) {
  std::vector<double> squares(pairs.vectors.cols());
  for (std::int64_t row = 0; row < pairs.vectors.rows(); ++row) {
    const double* entries = pairs.vectors.row(row);
    for (std::int64_t col = 0; col < pairs.vectors.cols(); ++col) {
      squares[col] += diagonal[row] * entries[col] * entries[col];
    }
  }
  for (std::int64_t col = 0; col < pairs.vectors.cols(); ++col) {
    if (pairs.values[col] < kFloatRange * squares[col]) return col;
  }
  return pairs.vectors.rows();
}

// Solves again for the pairs from `first` on, until the first `count` are all sound. `pairs` has every vector.
void refine(NormalMatrix& matrix, Pairs& pairs, std::int64_t first, std::int64_t count, Run& run) {
  const std::int64_t size = matrix.size();
  while (first < count) {
    const MatrixView<double> own = columns_of<double>(pairs.vectors, first, size - first);
    const DenseMatrix<double> trailing(size, own.cols());
    copy_matrix<double, double>(own, trailing);
    const SymmetricEigensolver spectrum(matrix.projected(trailing), run);
    std::copy(spectrum.values().begin(), spectrum.values().end(), pairs.values.begin() + first);
    if (kZeroTolerance * pairs.values[0] >= spectrum.values()[0]) break;
    copy_matrix<double, double>(tall_product(trailing, spectrum.leading_vectors(own.cols(), run), run), own);
    if (kZeroTolerance * pairs.values[0] >= kDoubleRange * spectrum.values()[0]) break;
    first += first_below_range(spectrum.values());
  }
  // Values that are equal but for rounding may have changed places.
  for (std::int64_t at = 1; at < size; ++at) pairs.values[at] = std::min(pairs.values[at], pairs.values[at - 1]);
}

}  // namespace

Pairs solve_directly(NormalMatrix& matrix, const CountRule& count_of, bool needs_all, GramPrecision precision,
                     Run& run) {
  const std::int64_t size = matrix.size();
  DenseMatrix<double> gram = matrix.to_dense(precision);
  std::vector<double> diagonal(size);
  for (std::int64_t at = 0; at < size; ++at) diagonal[at] = gram(at, at);
  std::optional<SymmetricEigensolver> spectrum(std::in_place, gram, run);
  gram = {};

  const std::int64_t needed = needs_all ? size : count_of(spectrum->values());
  std::int64_t first_inaccurate = first_below_range(spectrum->values());
  Pairs pairs{spectrum->values(), spectrum->leading_vectors(first_inaccurate < needed ? size : needed, run)};
  if (precision == GramPrecision::kFloat)
    first_inaccurate = std::min(first_inaccurate, first_lost_to_float(pairs, diagonal));
  if (first_inaccurate < needed) {
    if (pairs.vectors.cols() < size) pairs.vectors = spectrum->leading_vectors(size, run);
    spectrum.reset();
    refine(matrix, pairs, first_inaccurate, needed, run);
  }
  const std::int64_t count = needs_all ? count_of(pairs.values) : needed;
  if (count < pairs.vectors.cols()) {
    DenseMatrix<double> kept(size, count);
    copy_matrix<double, double>(pairs.vectors, kept);
    pairs.vectors = std::move(kept);
  }
  return pairs;
}

}  // namespace parlearn::detail::svd
