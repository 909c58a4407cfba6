#include "linalg/lanczos/basis.hpp"

#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "linalg/orthonormalize.hpp"

namespace parlearn::detail::lanczos {
namespace {

constexpr int kShiftedPasses = 2;
constexpr int kMaxPasses = 5;

struct CholeskyQrPlan {
  DenseMatrix<double> weights;  // [V W] times these is orthonormal, and orthogonal to V
  double growth = 0;            // of rounding errors, in the result's inner products
};

// One round of Cholesky QR, from products = [V W]'W. By Pythagoras, what W has outside V has the Gram matrix
// W'W - C'C, where C = V'W. Dependent vectors are dropped.
CholeskyQrPlan plan_cholesky_qr(MatrixView<double> products, bool may_shift, Run& run) {
  const std::int64_t count = products.cols();
  const std::int64_t known = products.rows() - count;
  const MatrixView<double> overlap = rows_of(products, 0, known);
  const DenseMatrix<double> gram = inner_products(overlap, overlap, run);
  std::vector<double> squared_norms(count);
  for (std::int64_t col = 0; col < count; ++col) {
    squared_norms[col] = products(known + col, col);
    for (std::int64_t other = 0; other <= col; ++other)
      gram(col, other) = products(known + col, other) - gram(col, other);
  }
  const CholeskyQr qr(gram, squared_norms, may_shift, run);
  const auto n_kept = static_cast<std::int64_t>(qr.independent.size());
  CholeskyQrPlan plan{DenseMatrix<double>(known + count, n_kept), qr.error_growth};
  const MatrixView<double> own = rows_of(plan.weights, known, known + count);
  for (std::int64_t row = 0; row < count; ++row) {
    for (std::int64_t col = 0; col < n_kept; ++col) own(row, col) = qr.weights(row, qr.independent[col]);
  }
  add_product(overlap, own, rows_of(plan.weights, 0, known), run);
  std::transform(plan.weights.data(), own.data(), plan.weights.data(), std::negate<>());
  return plan;
}

}  // namespace

Basis::Basis(const SymmetricOperator& matrix, MatrixView<const double> locked, std::int64_t capacity,
             double orthogonality_tolerance, Run& run)
    : matrix_(matrix),
      run_(run),
      orthogonality_tolerance_(orthogonality_tolerance),
      n_locked_(locked.cols()),
      scratch_(run.threads()) {
  // Products run up to a cache line past the last column in use.
  const std::int64_t cols = n_locked_ + capacity + kernels::kLineValues<double> - 1;
  const double per_column = (2.0 * static_cast<double>(matrix.size())) + (6.0 * static_cast<double>(capacity));
  require_memory(per_column * static_cast<double>(cols) * sizeof(double), "the eigensolver's basis");
  vectors_ = DenseMatrix<double>(matrix.size(), cols);
  images_ = DenseMatrix<double>(matrix.size(), cols);
  projection_ = DenseMatrix<double>(capacity, capacity);
  if (n_locked_ == 0) return;
  for_strips(matrix.size(), n_locked_, run, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    copy_matrix(rows_of(locked, begin, end), rows_of(locked_and_leading(0), begin, end));
  });
}

MatrixView<double> Basis::scratch(int thread, std::int64_t rows, std::int64_t cols) {
  DenseMatrix<double>& block = scratch_[thread];
  if (block.cols() < cols) block = DenseMatrix<double>(kStripRows, cols);
  return {block.data(), rows, cols, padded_cols<double>(cols)};
}

std::int64_t Basis::orthonormalize_spare(std::int64_t count) {
  const double max_growth = std::max(16.0, orthogonality_tolerance_ / std::numeric_limits<double>::epsilon());
  DenseMatrix<double> products = inner_products(locked_and_leading(size_ + count), spare(count), run_);
  for (int round = 1;; ++round) {
    const CholeskyQrPlan plan = plan_cholesky_qr(products, round <= kShiftedPasses, run_);
    const MatrixView<double> all = locked_and_leading(size_ + count);
    count = plan.weights.cols();
    const auto combine = [&](std::int64_t begin, std::int64_t end, int thread) {
      const MatrixView<double> strip = scratch(thread, end - begin, count);
      multiply<double, double>(rows_of(all, begin, end), plan.weights, strip);
      copy_matrix(strip, rows_of(spare(count), begin, end));
      return strip;
    };
    const std::int64_t row_cost = all.cols() * count / 4;
    if (plan.growth <= max_growth || round == kMaxPasses) {
      for_strips(all.rows(), row_cost, run_, combine);
      return count;
    }
    const MatrixView<double> left = locked_and_leading(size_ + count);
    products = sum_strips<double>(all.rows(), 2 * row_cost, left.cols(), count, run_,
                                  [&](std::int64_t begin, std::int64_t end, int thread, MatrixView<double> term) {
                                    multiply_transposed(rows_of(left, begin, end), combine(begin, end, thread), term);
                                  });
  }
}

std::int64_t Basis::extend(std::int64_t count) {
  count = orthonormalize_spare(count);
  if (count == 0) return 0;
  const MatrixView<double> images = columns_of(images_, n_locked_ + size_, count);
  matrix_.apply(as_input(spare(count)), images, run_);
  const DenseMatrix<double> products = inner_products(locked_and_leading(size_ + count), images, run_);
  for (std::int64_t row = 0; row < size_ + count; ++row) {
    for (std::int64_t col = 0; col < count; ++col) {
      const double entry = products(n_locked_ + row, col);
      if (!(std::abs(entry) < 1e60)) throw std::invalid_argument("A's products are not finite, or are beyond 1e60");
      projection_(row, size_ + col) = projection_(size_ + col, row) = entry;
    }
  }
  if (n_locked_ > 0) {
    std::transform(products.data(), products.row(n_locked_), products.data(), std::negate<>());
    add_product(locked_and_leading(0), rows_of(products, 0, n_locked_), images, run_);
  }
  size_ += count;
  return count;
}

std::vector<double> Basis::restart(const Restart& change, std::int64_t n_ritz) {
  const std::int64_t old_size = std::exchange(size_, change.weights.cols());
  copy_matrix<double, double>(change.projection, projection());
  std::vector<double> values(n_ritz);
  for (std::int64_t col = 0; col < n_ritz; ++col) values[col] = projection_(col, col);

  const auto rotate = [&](std::int64_t begin, std::int64_t end, int thread, MatrixView<double> squares) {
    const MatrixView<double> strip = scratch(thread, end - begin, size_);
    for (const MatrixView<double> block : {MatrixView<double>(vectors_), MatrixView<double>(images_)}) {
      const MatrixView<double> old = rows_of(columns_of(block, n_locked_, old_size), begin, end);
      multiply<double, double>(old, change.weights, strip);
      copy_matrix(strip, columns_of(old, 0, size_));
    }
    double* sums = squares.data();
    std::fill_n(sums, n_ritz, 0.0);
    for (std::int64_t row = begin; row < end; ++row) {
      const double* image = strip.row(row - begin);
      const double* vector = leading(n_ritz).row(row);
      double* residual = spare(n_ritz).row(row);
#pragma omp simd
      for (std::int64_t col = 0; col < n_ritz; ++col) {
        residual[col] = image[col] - (values[col] * vector[col]);
        sums[col] += residual[col] * residual[col];
      }
    }
  };
  const DenseMatrix<double> squares =
      sum_strips<double>(vectors_.rows(), old_size * size_ / 2, 1, n_ritz, run_, rotate);
  std::vector<double> norms(n_ritz);
  for (std::int64_t col = 0; col < n_ritz; ++col) norms[col] = std::sqrt(squares(0, col));
  return norms;
}

void Basis::select_spare(const std::vector<std::int64_t>& chosen) {
  const auto count = static_cast<std::int64_t>(chosen.size());
  if (count == 0 || chosen.back() == count - 1) return;
  for_strips(vectors_.rows(), count, run_, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      double* entries = spare(count).row(row);
      for (std::int64_t col = 0; col < count; ++col) entries[col] = entries[chosen[col]];
    }
  });
}

void Basis::reorthonormalize() { extend(std::exchange(size_, 0)); }

Eigenpairs Basis::pairs(const std::vector<std::int64_t>& chosen, const std::vector<double>& residuals,
                        double tolerance) const {
  const auto count = static_cast<std::int64_t>(chosen.size());
  Eigenpairs result;
  for (const std::int64_t at : chosen) {
    result.values.push_back(projection_(at, at));
    result.residuals.push_back(residuals[at]);
  }
  result.vectors.resize(vectors_.rows() * count);
  for_strips(vectors_.rows(), count, run_, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t col = 0; col < count; ++col) {
        result.vectors[(row * count) + col] = vectors_(row, n_locked_ + chosen[col]);
      }
    }
  });
  result.tolerance = tolerance;
  result.converged = *std::max_element(result.residuals.begin(), result.residuals.end()) <= tolerance;
  return result;
}

}  // namespace parlearn::detail::lanczos
