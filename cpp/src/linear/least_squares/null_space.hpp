#pragma once
#include <optional>

#include "linalg/blocked_cholesky.hpp"
#include "linear/least_squares/problem.hpp"

namespace parlearn::detail::least_squares {

/// The combinations of the columns that are 0, as those of a one-hot field are once centred.
class NullSpace {
 public:
  /// From a semidefinite factor of the columns' Gram matrix. It gives nothing unless the data confirms that each column
  /// that the factor skipped depends on the others, to within their noise.
  static std::optional<NullSpace> of(const Problem& problem, MatrixView<const double> gram, const Cholesky& factor,
                                     Run& run);

  /// Turns any minimiser into the shortest.
  void project_out(double* coef) const;

 private:
  NullSpace(DenseMatrix<double> basis, Cholesky gram) : basis_(std::move(basis)), gram_(std::move(gram)) {}

  DenseMatrix<double> basis_;  ///< A row for each vector.
  Cholesky gram_;              ///< Of those rows.
};

}  // namespace parlearn::detail::least_squares
