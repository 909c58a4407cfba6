#include "text/final_vectors.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "linalg/data_matrix.hpp"
#include "linalg/symmetric_eigen.hpp"
#include "text/pair_weights.hpp"

namespace parlearn::detail {
namespace {

// The ridge of the whitening, as a fraction of the mean variance. It keeps directions that hold only initialisation
// noise from being amplified. It is empirical: docs/benchmarks-words.md says what the defaults were chosen on.
constexpr double kWhiteningRidge = 0.1;

Matrix sum_of_sides(Factors factors, Run& run) {
  Matrix& sums = factors.items;
  const Matrix& users = factors.users;
  const Ranks& ranks = run.ranks();
  run.for_ranges(sums.rows(), row_grain(sums), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t word = begin; word < end; ++word) {
      if (word % ranks.size() == ranks.rank()) {
        std::transform(sums.row(word), sums.row(word + 1), users.row(word / ranks.size()), sums.row(word), std::plus());
      } else {
        std::fill(sums.row(word), sums.row(word + 1), 0.0F);
      }
    }
  });
  run.ranks().sum(sums.row(0), sums.rows() * sums.stride());
  return std::move(sums);
}

}  // namespace

Matrix final_vectors(Factors factors, const std::vector<double>& totals, Run& run) {
  const Matrix sums = sum_of_sides(std::move(factors), run);
  const std::int64_t size = sums.cols();
  std::vector<double> weights(totals.size());
  std::transform(totals.begin(), totals.end(), weights.begin(), [](double total) { return std::sqrt(total); });
  const DataMatrix stored{FeatureMatrix(sums.view())};
  const ColumnMoments moments = stored.moments(weights, run);
  const DataMatrix centered = stored.centered(moments.means);

  DenseMatrix<double> eigenvectors = centered.gram(weights, GramPrecision::kFloat, run);
  const std::vector<double> eigenvalues = diagonalize(eigenvectors, run);
  const double ridge =
      kWhiteningRidge * std::accumulate(eigenvalues.begin(), eigenvalues.end(), 0.0) / static_cast<double>(size);
  double mean_squared_norm = 0;
  for (const double eigenvalue : eigenvalues)
    mean_squared_norm += eigenvalue / std::sqrt(eigenvalue + ridge) / moments.weight;
  DenseMatrix<float> transform(size, size);
  for (std::int64_t axis = 0; axis < size; ++axis) {
    const double scale = 1 / std::sqrt(std::sqrt(eigenvalues[axis] + ridge) * mean_squared_norm);
    for (std::int64_t at = 0; at < size; ++at)
      transform.row(at)[axis] = static_cast<float>(scale * eigenvectors.row(axis)[at]);
  }
  Matrix vectors(sums.rows(), size);
  centered.multiply<float>(as_input<float>(transform), {vectors.row(0), vectors.rows(), size, vectors.stride()}, run);
  // Ranks on different processors may round differently, so all take rank 0's result.
  run.ranks().broadcast(vectors.row(0), vectors.rows() * vectors.stride());
  return vectors;
}

}  // namespace parlearn::detail
