#pragma once
#include <cstdint>

#include "linalg/dense_matrix.hpp"

namespace parlearn::detail {

/// A sum of products P Q', kept as left() right()' at a fixed rank. Each new term's factors go beside those of the sum,
/// and a truncated SVD of the stacked factors restores the rank. Columns come in order of falling singular value.
class ProductSum {
 public:
  /// P has `n_passive` more rows, after its `n_left`. They follow each change of basis, but have no say in it.
  ProductSum(std::int64_t n_left, std::int64_t n_passive, std::int64_t n_right, std::int64_t term_rank,
             std::int64_t rank);

  /// Where the caller writes the next P and Q.
  [[nodiscard]] MatrixView<float> left_term() const { return columns_of<float>(left_, rank_, left_.cols() - rank_); }
  [[nodiscard]] MatrixView<float> right_term() const { return columns_of<float>(right_, rank_, right_.cols() - rank_); }
  /// Adds them. Returns the matrix T by which left() has become [left() P] T.
  DenseMatrix<double> add_term(Run& run);

  [[nodiscard]] MatrixView<float> left() const { return columns_of<float>(left_, 0, rank_); }
  [[nodiscard]] MatrixView<float> right() const { return columns_of<float>(right_, 0, rank_); }

 private:
  DenseMatrix<float> left_;
  DenseMatrix<float> right_;
  std::int64_t n_left_;
  std::int64_t rank_;
};

/// basis' matrix basis
DenseMatrix<double> in_basis(MatrixView<double> matrix, MatrixView<double> basis, Run& run);

}  // namespace parlearn::detail
