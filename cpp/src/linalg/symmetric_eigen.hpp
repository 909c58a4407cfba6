#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "core/run.hpp"
#include "kernels/data_api.hpp"
#include "linalg/dense_matrix.hpp"
#include "linalg/householder.hpp"

namespace parlearn::detail {

/// All the eigenvalues of a dense symmetric matrix, and on request as many eigenvectors as are wanted, at O(size^2)
/// each. It runs on every thread and in vector code; the bits do not depend on the threads.
class SymmetricEigensolver {
 public:
  /// The matrix is finite and has both triangles.
  SymmetricEigensolver(MatrixView<double> matrix, Run& run);

  /// In descending order.
  [[nodiscard]] const std::vector<double>& values() const { return values_; }
  /// The unit eigenvectors of the first `count` values, as columns.
  [[nodiscard]] DenseMatrix<double> leading_vectors(std::int64_t count, Run& run) const;

 private:
  /// Consecutive rotations, from row `first` down.
  struct Sweep {
    std::int64_t first;
    std::vector<kernels::PlaneRotation> rotations;
  };

  void back_transform(double* strip, Run& run, int thread) const;

  std::optional<HouseholderReduction> reduction_;
  std::vector<Sweep> sweeps_;
  std::vector<double> values_;
  std::vector<std::int64_t> diagonal_indices_;  ///< Of the values, on the diagonal that the sweeps left.
};

/// Returns all the eigenvalues, descending, and overwrites each row of the matrix with a unit eigenvector.
std::vector<double> diagonalize(MatrixView<double> matrix, Run& run);

}  // namespace parlearn::detail
