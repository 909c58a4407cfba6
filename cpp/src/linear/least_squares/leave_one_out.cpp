// Tall: the error is the residual over 1 - h, where the leverage h is s^2 (x'(X'S^2 X + alpha)^-1 x + 1 / sum s^2).
// Wide: with C = (S X X'S + alpha)^-1, less the intercept's direction, it is (C S y)_i / (s_i C_ii).
#include "linear/least_squares/leave_one_out.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <utility>

#include "linalg/blocked_cholesky.hpp"
#include "linalg/symmetric_eigen.hpp"

namespace parlearn::detail::least_squares {
namespace {

// An alpha that is r times the shift, or 1 / r times, is good to r roundings. So this span costs 1e-9 at its ends.
constexpr double kWidestSpan = 1e14;

DataMatrix as_data(MatrixView<double> block) { return DataMatrix(FeatureMatrix(as_input(block))); }

}  // namespace

struct LeaveOneOut::Filters {
  std::vector<std::int64_t> places;
  std::vector<double> alphas;
  // The middle matrix is L D L'. These have a column for each alpha.
  DenseMatrix<double> inverses;     // of D
  DenseMatrix<double> multipliers;  // the entry of L before each row's diagonal
  DenseMatrix<double> solutions;    // in the basis, with a column for each alpha and target

  // Writes z' (L D L')^-1 z for each row z of the strip, which may be overwritten, and each alpha.
  void quadratic_forms(MatrixView<double> strip, bool is_diagonal, MatrixView<double> out) const {
    if (is_diagonal) {
      for (std::int64_t row = 0; row < strip.rows(); ++row) {
        std::transform(strip.row(row), strip.row(row) + strip.cols(), strip.row(row), [](double z) { return z * z; });
      }
      return multiply<double, double>(strip, inverses, out);
    }
    constexpr std::int64_t kAlphaBlock = 8;  // alphas; a block's rows are padded with zeros to a multiple of this
    for (std::int64_t first = 0; first < out.cols(); first += kAlphaBlock) {
      for (std::int64_t row = 0; row < strip.rows(); ++row) {
        std::array<double, kAlphaBlock> solved{};
        std::array<double, kAlphaBlock> sums{};
        for (std::int64_t col = 0; col < strip.cols(); ++col) {
          for (std::int64_t at = 0; at < kAlphaBlock; ++at) {
            solved[at] = strip(row, col) - (multipliers.row(col)[first + at] * solved[at]);
            sums[at] += solved[at] * solved[at] * inverses.row(col)[first + at];
          }
        }
        std::copy_n(sums.begin(), std::min(kAlphaBlock, out.cols() - first), out.row(row) + first);
      }
    }
  }
};

// A = B T B'. Making T diagonal too would take longer than all the rest.
void LeaveOneOut::decompose_rows() {
  const std::int64_t size = matrices_.size;
  require_memory(16.0 * static_cast<double>(size) * static_cast<double>(size), "leave-one-out");
  double largest = 1e-300;
  for (std::int64_t row = 0; row < size; ++row) largest = std::max(largest, matrices_.gram(row, row));
  const double unit = std::exp2(std::logb(largest));
  const std::int64_t width = padded_cols<double>(size);
  DenseMatrix<double> scaled(width, width | kernels::kEigenLine);
  for (std::int64_t row = 0; row < size; ++row) {
    std::transform(matrices_.gram.row(row), matrices_.gram.row(row) + size, scaled.row(row),
                   [scale = 1 / unit](double entry) { return scale * entry; });
  }
  const HouseholderReduction reduction(std::move(scaled), size, run_);
  for (const double entry : reduction.tridiagonal().diagonal) offsets_.push_back(unit * entry);
  for (const double entry : reduction.tridiagonal().subdiagonal) subdiagonal_.push_back(unit * entry);
  slopes_.assign(size, 1);
  least_alpha_ = 8 * std::sqrt(static_cast<double>(size)) * std::numeric_limits<double>::epsilon() *
                 *std::max_element(offsets_.begin(), offsets_.end());
  basis_ = DenseMatrix<double>(size, size);
  run_.for_ranges(size, kernels::kEigenStrip, [&](std::int64_t begin, std::int64_t end, int thread) {
    const DenseMatrix<double> strip(size, end - begin);
    for (std::int64_t col = begin; col < end; ++col) strip(col, col - begin) = 1;
    reduction.apply(strip, run_, thread);
    copy_matrix<double, double>(strip, columns_of<double>(basis_, begin, end - begin));
  });
  DenseMatrix<double> sides(size, problem_.n_targets());
  for (std::int64_t row = 0; row < size; ++row) {
    for (std::int64_t at = 0; at < sides.cols(); ++at)
      sides(row, at) = problem_.root_weight(row) * problem_.target(row, at);
  }
  projections_ = DenseMatrix<double>(size, sides.cols());
  as_data(basis_).multiply_transposed<double>(as_input(sides), projections_, run_);
}

// The eigenvalues of A itself would lose a column in small units beside one in large. Cholesky's factor does not:
// with A + shift I = U'U and U^-T U^-1 = Q M Q', B is U^-1 Q, and the diagonal is 1 + (alpha - shift) M.
void LeaveOneOut::decompose_columns(double shift) {
  constexpr double kMinPivot = 1e-12;  // of its diagonal entry; a smaller one is mostly rounding
  const std::int64_t size = matrices_.size;
  require_memory(56.0 * static_cast<double>(size) * static_cast<double>(size), "leave-one-out");
  const MatrixView<const double> gram(matrices_.gram.data(), size, size, matrices_.gram.stride());
  std::optional<Cholesky> factor = Cholesky::of(gram, shift, kMinPivot, run_);
  while (!factor) {
    shift *= 100;
    if (!std::isfinite(shift)) throw std::invalid_argument("the Gram matrix of X overflowed; scale X down");
    factor = Cholesky::of(gram, shift, kMinPivot, run_);
  }
  DenseMatrix<double> inverse(size, size);  // U^-T = U (U'U)^-1
  copy_matrix<const double, double>(factor->upper(), inverse);
  factor->solve(inverse, run_);
  const SymmetricEigensolver spectrum(as_data(inverse).row_gram(GramPrecision::kDouble, run_), run_);
  basis_ = DenseMatrix<double>(size, size);
  as_data(inverse).multiply_transposed<double>(as_input(spectrum.leading_vectors(size, run_)), basis_, run_);
  offsets_.clear();
  slopes_.clear();
  for (const double value : spectrum.values()) {
    offsets_.push_back(std::max(1 - (shift * value), 0.0));
    slopes_.push_back(std::max(value, 0.0));
  }
  projections_ = DenseMatrix<double>(size, problem_.n_targets());
  as_data(basis_).multiply_transposed<double>(as_input(matrices_.correlations), projections_, run_);
}

LeaveOneOut::Filters LeaveOneOut::filters_for(const std::vector<double>& alphas,
                                              const std::vector<std::int64_t>& places) const {
  const auto count = static_cast<std::int64_t>(places.size());
  const std::int64_t n_targets = problem_.n_targets();
  require_memory(8.0 * static_cast<double>(matrices_.size + (4 * kStripRows * run_.threads())) *
                     static_cast<double>(count) * static_cast<double>(n_targets + 2),
                 "leave-one-out for so many alphas");
  const std::int64_t size = matrices_.size;
  Filters filters{places, {}, {size, count}, {size, count}, {size, count * n_targets}};
  for (const std::int64_t place : places) filters.alphas.push_back(std::max(alphas[place], least_alpha_));
  for (std::int64_t row = 0; row < size; ++row) {
    const std::int64_t above = std::max<std::int64_t>(row - 1, 0);
    const double link = row > 0 && !subdiagonal_.empty() ? subdiagonal_[above] : 0;
    for (std::int64_t at = 0; at < count; ++at) {
      const double multiplier = filters.multipliers(row, at) = link * filters.inverses(above, at);
      // A is semidefinite, so only rounding takes the first term below 0.
      filters.inverses(row, at) =
          1 / (std::max(offsets_[row] - (multiplier * link), 0.0) + (filters.alphas[at] * slopes_[row]));
      for (std::int64_t target = 0; target < n_targets; ++target) {
        const std::int64_t col = (at * n_targets) + target;
        filters.solutions(row, col) = projections_(row, target) - (multiplier * filters.solutions(above, col));
      }
    }
  }
  for (std::int64_t row = size - 1; row >= 0; --row) {
    for (std::int64_t col = 0; col < count * n_targets; ++col) {
      const std::int64_t at = col / n_targets;
      filters.solutions(row, col) *= filters.inverses(row, at);
      if (row + 1 < size)
        filters.solutions(row, col) -= filters.multipliers(row + 1, at) * filters.solutions(row + 1, col);
    }
  }
  return filters;
}

// `strip` has rows of X B, or if wide of B, from `first` on. It is overwritten.
void LeaveOneOut::score_strip(const Filters& filters, std::int64_t first, MatrixView<double> strip,
                              const TakeError& take, MatrixView<double> sums) const {
  const DenseMatrix<double> fitted(strip.rows(), filters.solutions.cols());
  const DenseMatrix<double> diagonals(strip.rows(), filters.inverses.cols());
  multiply<double, double>(strip, filters.solutions, fitted);
  filters.quadratic_forms(strip, subdiagonal_.empty(), diagonals);
  const bool is_wide = problem_.is_wide();
  const std::int64_t n_targets = problem_.n_targets();
  std::fill_n(sums.data(), sums.cols(), 0.0);
  for (std::int64_t row = 0; row < strip.rows(); ++row) {
    const double weight = problem_.weight(first + row);
    const double share = problem_.fit_intercept ? weight / problem_.total_weight() : 0;
    for (std::int64_t at = 0; at < diagonals.cols(); ++at) {
      const double scale =
          1 / (is_wide
                   ? std::sqrt(weight) * (diagonals(row, at) - (share / (matrices_.null_shift + filters.alphas[at])))
                   : std::max(1 - share - (weight * diagonals(row, at)), std::numeric_limits<double>::epsilon()));
      for (std::int64_t target = 0; target < n_targets; ++target) {
        const std::int64_t col = (at * n_targets) + target;
        const double error =
            scale * (is_wide ? fitted(row, col) : problem_.target(first + row, target) - fitted(row, col));
        sums(0, col) += weight * error * error;
        if (take) take(problem_.stored_row(first + row), target, filters.places[at], error);
      }
    }
  }
}

void LeaveOneOut::add_errors(const Filters& filters, const TakeError& take, MatrixView<double> totals) const {
  const std::int64_t size = matrices_.size;
  const std::int64_t width = filters.solutions.cols();
  const std::int64_t batch = std::min(problem_.rows(), std::clamp<std::int64_t>((1 << 20) / size, 1536, 1 << 15));
  const DenseMatrix<double> storage(batch, size);
  for (std::int64_t first = 0; first < problem_.rows(); first += batch) {
    const auto rows = rows_of<double>(storage, 0, std::min(batch, problem_.rows() - first));
    if (problem_.is_wide()) {
      copy_matrix<double, double>(rows_of<double>(basis_, first, first + rows.rows()), rows);
    } else {
      std::vector<std::int32_t> numbers(rows.rows());
      std::iota(numbers.begin(), numbers.end(), static_cast<std::int32_t>(first));
      problem_.data.subset(std::move(numbers)).multiply<double>(as_input(basis_), rows, run_);
    }
    const DenseMatrix<double> sums =
        sum_strips<double>(rows.rows(), (size + 16) * (width + 16) / 4, 1, width, run_,
                           [&](std::int64_t begin, std::int64_t end, int /*thread*/, MatrixView<double> term) {
                             score_strip(filters, first + begin, rows_of(rows, begin, end), take, term);
                           });
    for (std::int64_t col = 0; col < width; ++col) {
      totals(filters.places[col / totals.cols()], col % totals.cols()) += sums(0, col);
    }
  }
}

DenseMatrix<double> LeaveOneOut::squared_errors(const std::vector<double>& alphas, const TakeError& take) {
  std::vector<std::int64_t> order(alphas.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::int64_t a, std::int64_t b) { return alphas[a] < alphas[b]; });
  DenseMatrix<double> totals(static_cast<std::int64_t>(alphas.size()), problem_.n_targets());
  if (problem_.is_wide() && offsets_.empty()) decompose_rows();
  for (auto begin = order.begin(); begin != order.end();) {
    const double least = alphas[*begin];
    const auto end =
        std::find_if(begin, order.end(), [&](std::int64_t at) { return alphas[at] > kWidestSpan * least; });
    if (!problem_.is_wide()) decompose_columns(std::sqrt(least) * std::sqrt(alphas[*(end - 1)]));
    add_errors(filters_for(alphas, {begin, end}), take, totals);
    begin = end;
  }
  return totals;
}

}  // namespace parlearn::detail::least_squares
