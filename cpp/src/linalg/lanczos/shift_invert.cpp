#include "linalg/lanczos/shift_invert.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/partial_sums.hpp"

namespace parlearn::detail::lanczos {
namespace {

// Not tuned. The bandwidth keeps the factor about as large as the basis.
constexpr double kMaxBandwidth = 40;  // as a root mean square
constexpr double kMaxSpread = 4e-3;   // of the block's values, as a share of the spectrum; a filter is quick above it
constexpr std::int64_t kPanel = kernels::kLineValues<double>;

}  // namespace

ShiftInvert::ShiftInvert(const SparseOperator& matrix, const SpectrumBounds& spectrum, Wanted wanted, Run& run)
    : matrix_(matrix),
      sign_(wanted == Wanted::kLargest ? -1 : 1),
      width_(spectrum.estimated.width()),
      run_(run),
      distance_(kMaxSpread * width_),
      below_(std::min(sign_ * spectrum.gershgorin.low, sign_ * spectrum.gershgorin.high)) {
  if (wanted == Wanted::kLargestMagnitude) return;
  const kernels::SplitRows<double> rows = matrix.rows();
  Buffer<std::int64_t> starts(matrix.size() + 1);
  double budget = kMaxBandwidth * kMaxBandwidth * static_cast<double>(matrix.size());
  for (std::int64_t row = 0; row < matrix.size(); ++row) {
    std::int64_t first = row;
    for (std::int64_t at = rows.offsets[row]; at < rows.offsets[row + 1]; ++at) {
      first = std::min<std::int64_t>(first, rows.indices[at]);
    }
    starts[row + 1] = starts[row] + row + 1 - first;
    budget -= static_cast<double>((row - first) * (row - first));
    if (budget < 0) return;
  }
  starts_ = std::move(starts);
}

// Fails if the shift is not below every eigenvalue.
bool ShiftInvert::factorize(double shift) {
  shift_.reset();
  if (factor_.empty()) factor_ = Buffer<double>(starts_[matrix_.size()]);
  const kernels::SplitRows<double> rows = matrix_.rows();
  for (std::int64_t row = 0; row < matrix_.size(); ++row) {
    if (row % 256 == 0) run_.check_interrupt();
    const std::int64_t first = first_column(row);
    double* entries = factor_row(row);
    std::fill(entries + first, entries + row, 0.0);
    for (std::int64_t at = rows.offsets[row]; at < rows.offsets[row + 1]; ++at) {
      if (rows.indices[at] < row) entries[rows.indices[at]] = sign_ * rows.values[at];
    }
    const auto known_part = [&](std::int64_t col) {
      const double* other = factor_row(col);
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (std::int64_t at = std::max(first, first_column(col)); at < col; ++at) sum += entries[at] * other[at];
      return sum;
    };
    for (std::int64_t col = first; col < row; ++col) {
      entries[col] = (entries[col] - known_part(col)) * factor_row(col)[col];
    }
    const double pivot = (sign_ * rows.diagonal[row]) - shift - known_part(row);
    if (!(pivot > 0)) return false;
    entries[row] = 1 / std::sqrt(pivot);
  }
  shift_ = shift;
  return true;
}

// Bisects for the lowest eigenvalue, which is at most `first`, unless the present shift is near enough.
bool ShiftInvert::move_shift(double first, double residual) {
  if (shift_ && first - *shift_ <= 4 * distance_ && first - *shift_ >= distance_ / 4) return true;
  above_ = std::min(above_, first);
  for (bool is_first_try = true; above_ - below_ > 2 * distance_; is_first_try = false) {
    const double trial = is_first_try ? above_ - distance_ : (below_ + above_) / 2;
    (factorize(trial) ? below_ : above_) = trial;
  }
  // A locked vector's value may hold the shift back.
  if (first - below_ > std::max(640 * distance_, 40 * residual)) return false;
  return factorize(below_ - distance_);
}

void ShiftInvert::solve(MatrixView<double> panel, int thread) {
  StopPoll poll(run_, thread);
  std::array<double, kPanel> line{};
  for (std::int64_t row = 0; row < matrix_.size(); ++row) {
    const double* entries = factor_row(row);
    std::copy_n(panel.row(row), kPanel, line.begin());
    for (std::int64_t col = first_column(row); col < row; ++col) {
#pragma omp simd
      for (std::int64_t lane = 0; lane < kPanel; ++lane) line[lane] -= entries[col] * panel(col, lane);
    }
    for (std::int64_t lane = 0; lane < kPanel; ++lane) panel(row, lane) = line[lane] * entries[row];
    if (poll.after(kPanel)) return;
  }
  for (std::int64_t row = matrix_.size() - 1; row >= 0; --row) {
    const double* entries = factor_row(row);
    for (std::int64_t lane = 0; lane < kPanel; ++lane) line[lane] = panel(row, lane) *= entries[row];
    for (std::int64_t col = first_column(row); col < row; ++col) {
#pragma omp simd
      for (std::int64_t lane = 0; lane < kPanel; ++lane) panel(col, lane) -= entries[col] * line[lane];
    }
    if (poll.after(kPanel)) return;
  }
}

bool ShiftInvert::correct(const RitzEstimates& estimates, MatrixView<double> residuals) {
  if (!fits()) return false;
  const double first = sign_ * estimates.values[0];
  const double spread = sign_ * (estimates.values.back() - estimates.values[0]);
  const double residual = estimates.worst_residual();
  if (std::max(spread, residual) > kMaxSpread * width_) return false;
  // Too near an eigenvalue that fills the block, the inverse gives back nothing but more copies of it.
  if (spread > 1e-13 * std::max(width_, std::abs(first))) {
    distance_ = std::max(spread / 64, residual / 200);
  } else if (residual > last_residual_ / 4) {
    distance_ = std::min(100 * distance_, kMaxSpread * width_);
  }
  last_residual_ = residual;
  if (!move_shift(first, estimates.residuals[0])) return false;
  run_.for_ranges(residuals.cols(), kPanel, [&](std::int64_t begin, std::int64_t /*end*/, int thread) {
    solve(columns_of(residuals, begin, kPanel), thread);
  });
  return true;
}

}  // namespace parlearn::detail::lanczos
