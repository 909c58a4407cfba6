#include "linalg/eigensolver.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/feature_rows.hpp"
#include "linalg/symmetric_eigen.hpp"

namespace parlearn::detail {

Eigenpairs find_eigenpairs(const Csr& matrix, const EigenRequest& request, Run& run) {
  return find_eigenpairs(SparseView{matrix.rows, matrix.cols, matrix.offsets, matrix.indices, matrix.values}, request,
                         run);
}

// A dense solve for either end, with the locked vectors shifted past the other.
Eigenpairs find_eigenpairs(const FeatureMatrix& matrix, const EigenRequest& request, Run& run) {
  const std::int64_t size = matrix.rows();
  const bool smallest = request.wanted == Wanted::kSmallest;
  Buffer<double> storage(size * size);
  const MatrixView<double> dense(storage.data(), size, size);
  RowReader reader(matrix);
  for (std::int64_t row = 0; row < size; ++row) {
    reader.for_each(row, [&](std::int64_t col, double value) { dense(row, col) = value; });
  }
  const double norm = std::sqrt(std::inner_product(storage.begin(), storage.end(), storage.begin(), 1.0));
  const MatrixView<const double> locked = request.locked;
  for (std::int64_t at = 0; at < size * size && locked.cols() > 0; ++at) {
    const double* left = locked.row(at / size);
    storage[at] += (smallest ? 3 : -3) * norm * std::inner_product(left, left + locked.cols(), locked.row(at % size), 0.0);
  }
  const std::vector<double> values = diagonalize(dense, run);
  std::vector<std::int64_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::int64_t a, std::int64_t b) { return values[a] < values[b]; });
  Eigenpairs pairs;
  pairs.vectors.resize(size * request.k);
  pairs.tolerance = std::max(request.tol, 1e-13) * norm;
  for (std::int64_t pair = 0; pair < request.k; ++pair) {
    const std::int64_t from = order[smallest ? pair : size - request.k + pair];
    double square = 0;
    for (std::int64_t row = 0; row < size; ++row) {
      pairs.vectors[(row * request.k) + pair] = dense(from, row);
      double entry = -values[from] * dense(from, row);
      reader.for_each(row, [&](std::int64_t col, double value) { entry += value * dense(from, col); });
      square += entry * entry;
    }
    pairs.values.push_back(values[from]);
    pairs.residuals.push_back(std::sqrt(square));
  }
  pairs.converged = *std::max_element(pairs.residuals.begin(), pairs.residuals.end()) <= pairs.tolerance;
  return pairs;
}

}  // namespace parlearn::detail
