#pragma once
#include <cstdint>
#include <functional>
#include <vector>

#include "linear/least_squares/normal_matrices.hpp"

namespace parlearn::detail::least_squares {

/// Each row's error under the ridge fit to all other rows (Rifkin and Lippert, Notes on Regularized Least Squares,
/// 2007). With A the Gram matrix of the shorter side, (A + alpha I)^-1 = B M^-1 B'. M has the diagonal offsets + alpha
/// slopes, and for wide data is tridiagonal.
class LeaveOneOut {
 public:
  /// Takes a row's error, target less prediction, for an alpha's place in the list. It is called from many threads.
  using TakeError = std::function<void(std::int64_t row, std::int64_t target, std::int64_t place, double error)>;

  /// The arguments must outlive this.
  LeaveOneOut(const Problem& problem, const NormalMatrices& matrices, Run& run)
      : problem_(problem), matrices_(matrices), run_(run) {}

  /// The weighted sums of squared errors, alphas x targets. The alphas are above 0, and `take` may be empty.
  DenseMatrix<double> squared_errors(const std::vector<double>& alphas, const TakeError& take);

 private:
  struct Filters;

  void decompose_rows();
  void decompose_columns(double shift);
  [[nodiscard]] Filters filters_for(const std::vector<double>& alphas, const std::vector<std::int64_t>& places) const;
  void add_errors(const Filters& filters, const TakeError& take, MatrixView<double> totals) const;
  void score_strip(const Filters& filters, std::int64_t first, MatrixView<double> strip, const TakeError& take,
                   MatrixView<double> sums) const;

  const Problem& problem_;
  const NormalMatrices& matrices_;
  Run& run_;
  DenseMatrix<double> basis_;
  std::vector<double> offsets_;
  std::vector<double> slopes_;
  std::vector<double> subdiagonal_;
  double least_alpha_ = 0;           // a smaller one is lost in the rounding of M
  DenseMatrix<double> projections_;  // B' times the right-hand sides
};

}  // namespace parlearn::detail::least_squares
