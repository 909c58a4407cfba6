// A skipped column j gives the null vector z = e_j - G^+ g_j. The Gram matrix G shows |S X z| only down to the root of
// its rounding, so the data decides.
#include "linear/least_squares/null_space.hpp"

#include <algorithm>
#include <numeric>

#include "linalg/transposition.hpp"

namespace parlearn::detail::least_squares {
namespace {

constexpr std::int64_t kVectorsAtOnce = 16;  // sparse data keeps this many scores for each row
constexpr int kMaxCorrections = 3;

// Between columns in very different units, the rounding of a null vector would outweigh the smaller coefficients.
bool has_like_units(const Problem& problem) {
  const double largest = *std::max_element(problem.squares.begin(), problem.squares.end());
  return std::all_of(problem.squares.begin(), problem.squares.end(),
                     [=](double square) { return square == 0 || square > 1e-8 * largest; });
}

// One step of iterative refinement on each row of `vectors`. Tells whether all were null already.
bool correct(const Problem& problem, const Cholesky& factor, const std::vector<double>& noise,
             MatrixView<double> vectors, Run& run) {
  const std::int64_t size = vectors.cols();
  const DenseMatrix<double> columns(size, vectors.rows());
  const DenseMatrix<double> images(size, vectors.rows());
  const DenseMatrix<double> steps(vectors.rows(), size);
  transpose(as_input(vectors), columns, run);
  problem.multiply_by_gram(as_input(columns), images, run);
  transpose(as_input(images), steps, run);
  bool are_null = true;
  for (std::int64_t at = 0; at < vectors.rows(); ++at) {
    double limit = 0;
    for (std::int64_t col = 0; col < size; ++col) {
      limit = std::max(limit, std::abs(vectors(at, col)) * noise[col]);
      if (problem.squares[col] == 0) steps(at, col) = 0;
    }
    are_null &= std::inner_product(steps.row(at), steps.row(at) + size, vectors.row(at), 0.0) <= limit * limit;
  }
  factor.solve(steps, run);
  for (std::int64_t at = 0; at < vectors.rows(); ++at) {
    std::transform(vectors.row(at), vectors.row(at) + size, steps.row(at), vectors.row(at), std::minus<>());
  }
  return are_null;
}

}  // namespace

std::optional<NullSpace> NullSpace::of(const Problem& problem, MatrixView<const double> gram, const Cholesky& factor,
                                       Run& run) {
  const std::vector<std::int64_t> skipped = factor.skipped();
  const auto count = static_cast<std::int64_t>(skipped.size());
  const std::int64_t size = factor.size();
  // With more vectors, one pass takes nearly as many operations as a QR factorisation.
  if (3 * count > size || !has_like_units(problem)) return std::nullopt;
  DenseMatrix<double> basis(count, size);
  for (std::int64_t at = 0; at < count; ++at) std::copy_n(gram.row(skipped[at]), size, basis.row(at));
  factor.solve(basis, run);
  for (std::int64_t at = 0; at < count; ++at) basis(at, skipped[at]) = -1;
  const std::vector<double> noise = problem.noise(true);
  for (std::int64_t first = 0; first < count; first += kVectorsAtOnce) {
    const auto vectors = rows_of<double>(basis, first, std::min(count, first + kVectorsAtOnce));
    for (int tries = 1; !correct(problem, factor, noise, vectors, run); ++tries) {
      if (tries == kMaxCorrections) return std::nullopt;
    }
  }
  const DenseMatrix<double> products = DataMatrix(FeatureMatrix(as_input(basis))).row_gram(GramPrecision::kDouble, run);
  std::optional<Cholesky> own = Cholesky::of(as_input(products), 0, 1e-7, run);
  if (!own) return std::nullopt;
  return NullSpace(std::move(basis), std::move(*own));
}

// The second projection removes the first one's rounding.
void NullSpace::project_out(double* coef) const {
  std::vector<double> shares(basis_.rows());
  for (int pass = 0; pass < 2; ++pass) {
    for (std::int64_t at = 0; at < basis_.rows(); ++at) {
      shares[at] = std::inner_product(coef, coef + basis_.cols(), basis_.row(at), 0.0);
    }
    gram_.solve(shares.data());
    for (std::int64_t at = 0; at < basis_.rows(); ++at) {
      for (std::int64_t col = 0; col < basis_.cols(); ++col) coef[col] -= shares[at] * basis_(at, col);
    }
  }
}

}  // namespace parlearn::detail::least_squares
