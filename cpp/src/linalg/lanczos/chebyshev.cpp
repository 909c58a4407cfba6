#include "linalg/lanczos/chebyshev.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "linalg/cholesky.hpp"

namespace parlearn::detail::lanczos {
namespace {

// How far z may outgrow what the damped part of the spectrum can explain.
constexpr double kMaxGrowth = 100;

// The damped interval's half-width over the distance to its middle: from 0 to 1.
double narrowness(const Polynomial& polynomial) {
  return std::min(1.0, polynomial.damped.width() / std::abs(polynomial.damped.low + polynomial.damped.high));
}

}  // namespace

double Polynomial::rate() const { return std::acosh(1 / std::max(narrowness(*this), 1e-16)); }

template <class Real>
ChebyshevIteration<Real>::ChebyshevIteration(const SparseOperator& matrix, double unit, Run& run)
    : matrix_(matrix),
      unit_(unit),
      run_(run),
      values_(matrix.n_entries()),
      diagonal_(matrix.size()),
      row_scales_(matrix.size()),
      residual_(matrix.size(), kernels::kLineValues<Real>),
      current_(matrix.size(), kernels::kLineValues<Real>),
      other_(matrix.size(), kernels::kLineValues<Real>),
      squares_(matrix.n_parts(), kernels::kLineValues<Real>) {
  const kernels::SplitRows<double> rows = matrix.rows();
  matrix.for_parts(run, [&](std::int64_t /*part*/, std::int64_t begin, std::int64_t end) {
    for (std::int64_t at = rows.offsets[begin]; at < rows.offsets[end]; ++at) values_[at] = rows.values[at] / unit;
  });
}

// With S the row scales and X the deflated vectors, z -= S X (X'S X)^-1 X'z. That keeps the iteration's operator
// similar to a symmetric one, within the same bounds (Sleijpen and van der Vorst, 1996).
template <class Real>
void ChebyshevIteration<Real>::prepare(const ChebyshevPlan& plan) {
  const std::int64_t count = plan.deflated.cols();
  if (deflated_.cols() != count) {
    deflated_ = DenseMatrix<Real>(matrix_.size(), count);
    removed_ = DenseMatrix<Real>(matrix_.size(), count);
  }
  const double* diagonal = matrix_.rows().diagonal;
  for_strips(matrix_.size(), 2 * count, run_, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      diagonal_[row] = (diagonal[row] - plan.columns[0].shift) / unit_;
      row_scales_[row] = plan.row_scales.empty() ? 1 : plan.row_scales[row] * unit_;
      for (std::int64_t col = 0; col < count; ++col) {
        deflated_(row, col) = plan.deflated(row, col);
        removed_(row, col) = -row_scales_[row] * deflated_(row, col);
      }
    }
  });
  if (count == 0 || plan.row_scales.empty()) return;

  // X'S X = L L', so the two halves of the inverse go one to each side.
  const DenseMatrix<double> gram = inner_products<Real>(deflated_, removed_, run_);
  std::transform(gram.data(), gram.row(count), gram.data(), std::negate<>());
  const DenseMatrix<double> inverse = inverse_cholesky(gram, 0, 1e-6, run_);
  const DenseMatrix<Real> weights(count, count);
  for (std::int64_t row = 0; row < count; ++row) {
    for (std::int64_t col = 0; col < count; ++col) weights(row, col) = inverse(col, row);
  }
  for_strips(matrix_.size(), count * count / 2, run_, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    const DenseMatrix<Real> strip(end - begin, count);
    for (const MatrixView<Real> side : {rows_of(deflated_, begin, end), rows_of(removed_, begin, end)}) {
      multiply<Real, Real>(side, weights, strip);
      copy_matrix<Real, Real>(strip, side);
    }
  });
}

template <class Real>
void ChebyshevIteration<Real>::deflate(MatrixView<Real> panel) {
  const DenseMatrix<double> overlap = inner_products<Real>(deflated_, panel, run_);
  const DenseMatrix<Real> weights(overlap.rows(), overlap.cols());
  copy_matrix<double, Real>(overlap, weights);
  add_product<Real>(removed_, weights, panel, run_);
}

template <class Real>
std::int64_t ChebyshevIteration<Real>::solve_panel(const ChebyshevPlan& plan, std::int64_t first,
                                                   MatrixView<double> residuals) {
  constexpr std::int64_t kWidth = kernels::kLineValues<Real>;
  const std::int64_t count = residuals.cols();
  const bool is_scaled = !plan.row_scales.empty();
  std::array<Real, kWidth> shifts{};
  std::array<Real, kWidth> gains{};
  std::array<Real, kWidth> momenta{};
  std::array<double, kWidth> exact_momenta{};
  std::array<double, kWidth> inverse_lengths{};
  std::array<double, kWidth> early_squares{};
  for (std::int64_t col = 0; col < count; ++col) {
    const Polynomial& polynomial = plan.columns[first + col];
    shifts[col] = (polynomial.shift - plan.columns[0].shift) / unit_;
    gains[col] = 2 * (is_scaled ? 1 : unit_) / (polynomial.damped.low + polynomial.damped.high);
    exact_momenta[col] = 2;
    inverse_lengths[col] = 1 / plan.lengths[first + col];
  }
  matrix_.for_parts(run_, [&](std::int64_t /*part*/, std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      std::array<Real, kWidth> line{};
      for (std::int64_t col = 0; col < count; ++col) line[col] = residuals(row, col) * inverse_lengths[col];
      std::copy(line.begin(), line.end(), residual_.row(row));
      for (std::int64_t col = 0; col < kWidth; ++col) line[col] *= gains[col] * row_scales_[row];
      std::copy(line.begin(), line.end(), current_.row(row));
      std::fill_n(other_.row(row), kWidth, Real{0});
    }
  });

  const kernels::SplitRows<Real> rows{matrix_.rows().offsets, matrix_.rows().indices, values_.data(), diagonal_.data()};
  std::int64_t degree = 1;
  for (bool has_outgrown = false; degree < plan.degree && !has_outgrown;) {
    // Both of the recurrence's terms must be cleared, so deflation comes in pairs.
    if (deflated_.cols() > 0 && degree % plan.period >= plan.period - 2) deflate(current_);
    for (std::int64_t col = 0; col < count; ++col) {
      const double ratio = narrowness(plan.columns[first + col]);
      momenta[col] = exact_momenta[col] = 1 / (1 - (exact_momenta[col] * ratio * ratio / 4));
    }
    const kernels::ChebyshevStep<Real> step{rows,
                                            is_scaled ? row_scales_.data() : nullptr,
                                            residual_.data(),
                                            current_.data(),
                                            other_.data(),
                                            shifts.data(),
                                            gains.data(),
                                            momenta.data()};
    matrix_.for_parts(run_, [&](std::int64_t part, std::int64_t begin, std::int64_t end) {
      dense_kernels<Real>().chebyshev_step(step, begin, end, squares_.row(part));
    });
    std::swap(current_, other_);
    ++degree;

    // Within the damped interval, z grows at most as the degree squared, and no further than the exact solution.
    std::array<double, kWidth> squares{};
    for (std::int64_t part = 0; part < squares_.rows(); ++part) {
      for (std::int64_t col = 0; col < kWidth; ++col) squares[col] += squares_(part, col);
    }
    for (std::int64_t col = 0; col < count; ++col) {
      if (degree <= 3) early_squares[col] = std::max(early_squares[col], squares[col]);
      const double limit = kMaxGrowth / std::max(1 - narrowness(plan.columns[first + col]), std::pow(degree, -2.0));
      has_outgrown = has_outgrown || !(squares[col] < limit * limit * early_squares[col]);
    }
  }
  matrix_.for_parts(run_, [&](std::int64_t /*part*/, std::int64_t begin, std::int64_t end) {
    copy_matrix(rows_of(current_, begin, end), rows_of(residuals, begin, end));
  });
  return degree;
}

template <class Real>
std::int64_t ChebyshevIteration<Real>::solve(const ChebyshevPlan& plan, MatrixView<double> residuals) {
  prepare(plan);
  std::int64_t lowest = plan.degree;
  for (std::int64_t first = 0; first < residuals.cols(); first += kernels::kLineValues<Real>) {
    const std::int64_t count = std::min(kernels::kLineValues<Real>, residuals.cols() - first);
    lowest = std::min(lowest, solve_panel(plan, first, columns_of(residuals, first, count)));
  }
  return lowest;
}

template class ChebyshevIteration<float>;
template class ChebyshevIteration<double>;

}  // namespace parlearn::detail::lanczos
