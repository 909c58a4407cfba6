#include "recommenders/bayesian_mf/product_sum.hpp"

#include <vector>

#include "linalg/cholesky.hpp"
#include "linalg/symmetric_eigen.hpp"

namespace parlearn::detail {
namespace {

// These keep a Gram matrix positive definite above float32's rounding, where columns depend on each other or are 0.
constexpr double kRelativeGramShift = 1e-5;
constexpr double kGramShift = 1e-9;

// Overwrites the first columns of `stacked` with stacked * transform.
void transform_in_place(MatrixView<float> stacked, MatrixView<double> transform, Run& run) {
  const DenseMatrix<float> narrow = copy_as<float, double>(transform, run);
  std::vector<DenseMatrix<float>> strips(run.threads());
  for_strips(stacked.rows(), narrow.rows() * narrow.cols() / 16, run,
             [&](std::int64_t begin, std::int64_t end, int thread) {
               if (strips[thread].rows() == 0) strips[thread] = DenseMatrix<float>(kStripRows, narrow.cols());
               const MatrixView<float> rows = rows_of(stacked, begin, end);
               multiply<float, float>(rows, narrow, strips[thread]);
               copy_matrix<float, float>(strips[thread], columns_of(rows, 0, narrow.cols()));
             });
}

}  // namespace

DenseMatrix<double> in_basis(MatrixView<double> matrix, MatrixView<double> basis, Run& run) {
  return inner_products<double>(basis, tall_product(matrix, basis, run), run);
}

ProductSum::ProductSum(std::int64_t n_left, std::int64_t n_passive, std::int64_t n_right, std::int64_t term_rank,
                       std::int64_t rank)
    : left_(n_left + n_passive, rank + term_rank), right_(n_right, rank + term_rank), n_left_(n_left), rank_(rank) {}

// For stacked factors L and R, let W' R'R W = I. Then L R' = (L R'R W) (R W)', where R W is orthonormal, so the leading
// eigenvectors of the first factor's Gram matrix give the best approximation.
DenseMatrix<double> ProductSum::add_term(Run& run) {
  const std::int64_t width = left_.cols();
  const MatrixView<float> active = rows_of<float>(left_, 0, n_left_);
  const DenseMatrix<double> left_gram = inner_products(active, active, run);
  const DenseMatrix<double> right_gram = inner_products<float>(right_, right_, run);
  for (std::int64_t at = 0; at < width; ++at)
    right_gram(at, at) += (kRelativeGramShift * right_gram(at, at)) + kGramShift;

  const DenseMatrix<double> inverse = inverse_cholesky(right_gram, 0, 0, run);
  const DenseMatrix<double> whitening(width, width);
  for (std::int64_t row = 0; row < width; ++row) {
    for (std::int64_t col = 0; col <= row; ++col) whitening(col, row) = inverse(row, col);
  }
  const DenseMatrix<double> root = tall_product(right_gram, whitening, run);
  const DenseMatrix<double> leading =
      SymmetricEigensolver(in_basis(left_gram, root, run), run).leading_vectors(rank_, run);
  DenseMatrix<double> left_transform = tall_product(root, leading, run);
  transform_in_place(left_, left_transform, run);
  transform_in_place(right_, tall_product(whitening, leading, run), run);
  return left_transform;
}

}  // namespace parlearn::detail
