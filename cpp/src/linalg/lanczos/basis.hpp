#pragma once
// The search space of the block Davidson iteration in iteration.hpp.
#include <cstdint>
#include <vector>

#include "linalg/dense_matrix.hpp"
#include "linalg/symmetric_operator.hpp"
#include "parlearn/eigsh.hpp"

namespace parlearn::detail::lanczos {

/// A smaller basis for part of a Basis's span, whose leading vectors are Ritz vectors.
struct Restart {
  DenseMatrix<double> weights;     ///< Old size x new size, with orthonormal columns.
  DenseMatrix<double> projection;  ///< The operator in the new basis.
};

/// Orthonormal vectors V, with their images A V and the projection V'A V. Locked vectors are projected out of both.
/// New vectors are written to the spare columns after V, and then taken in by extend().
class Basis {
 public:
  /// `capacity` counts the spare columns too. V'V may stray from I by about `orthogonality_tolerance`, which saves
  /// work.
  Basis(const SymmetricOperator& matrix, MatrixView<const double> locked, std::int64_t capacity,
        double orthogonality_tolerance, Run& run);

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] MatrixView<double> projection() const {
    return {projection_.data(), size_, size_, projection_.stride()};
  }
  [[nodiscard]] MatrixView<double> leading(std::int64_t count) const { return columns_of(vectors_, n_locked_, count); }
  [[nodiscard]] MatrixView<double> locked_and_leading(std::int64_t count) const {
    return columns_of(vectors_, 0, n_locked_ + count);
  }
  [[nodiscard]] MatrixView<double> spare(std::int64_t count) const {
    return columns_of(vectors_, n_locked_ + size_, count);
  }

  /// Takes in what is new in the first `count` spare columns. Returns how many vectors that makes.
  std::int64_t extend(std::int64_t count);

  /// Changes basis. The residuals of the `n_ritz` leading vectors go to the spare columns, and their norms are
  /// returned.
  std::vector<double> restart(const Restart& change, std::int64_t n_ritz);

  /// Moves the spare columns listed, in ascending order, to the front.
  void select_spare(const std::vector<std::int64_t>& chosen);

  /// Orthonormalises V and multiplies it again, which clears the rounding that restarts have built up.
  void reorthonormalize();

  /// The Ritz vectors listed, given every leading vector's residual. Those within `tolerance` have converged.
  [[nodiscard]] Eigenpairs pairs(const std::vector<std::int64_t>& chosen, const std::vector<double>& residuals,
                                 double tolerance) const;

 private:
  std::int64_t orthonormalize_spare(std::int64_t count);
  MatrixView<double> scratch(int thread, std::int64_t rows, std::int64_t cols);

  const SymmetricOperator& matrix_;
  Run& run_;
  double orthogonality_tolerance_;
  std::int64_t n_locked_;
  std::int64_t size_ = 0;
  DenseMatrix<double> vectors_;
  DenseMatrix<double> images_;
  DenseMatrix<double> projection_;
  std::vector<DenseMatrix<double>> scratch_;
};

}  // namespace parlearn::detail::lanczos
