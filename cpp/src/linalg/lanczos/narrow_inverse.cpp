#include "linalg/lanczos/narrow_inverse.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/partial_sums.hpp"

namespace parlearn::detail::lanczos {
namespace {

constexpr double kWidestRows = 40;     // as a root mean square
constexpr double kWidestSpread = 4e-3;  // of the block's values, as a share of the spectrum; a filter is quick above it
constexpr std::int64_t kPanel = kernels::kLineValues<double>;

}  // namespace

NarrowInverse::NarrowInverse(const SparseOperator& matrix, const Spectrum& spectrum, Wanted wanted, Run& run)
    : matrix_(matrix),
      sign_(wanted == Wanted::kLargest ? -1 : 1),
      width_(spectrum.likely.width()),
      run_(run),
      shift_(std::min(sign_ * spectrum.certain.low, sign_ * spectrum.certain.high) - (1e-12 * width_)) {
  if (wanted == Wanted::kLargestMagnitude) return;
  const kernels::SplitRows<double> rows = matrix.rows();
  Buffer<std::int64_t> starts(matrix.size() + 1);
  double budget = kWidestRows * kWidestRows * static_cast<double>(matrix.size());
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
bool NarrowInverse::factorize(double shift) {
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
  return true;
}

// Bisects until the shift is about as near the lowest eigenvalue as the block's values are to each other.
bool NarrowInverse::move_shift(double first, double spread) {
  too_high_ = std::min(too_high_, first);
  for (bool is_first_try = true; too_high_ - shift_ > spread / 2; is_first_try = false) {
    const double trial = is_first_try ? too_high_ - (spread / 4) : (shift_ + too_high_) / 2;
    is_factorized_ = factorize(trial);
    (is_factorized_ ? shift_ : too_high_) = trial;
  }
  if (first - shift_ > 10 * spread) return false;  // a locked vector's value holds the shift back
  is_factorized_ = is_factorized_ || factorize(shift_);
  return is_factorized_;
}

void NarrowInverse::solve(View panel, int thread) {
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

bool NarrowInverse::correct(const Estimates& estimates, View residuals) {
  if (starts_.empty()) return false;
  const double first = sign_ * estimates.values[0];
  const double spread = std::max(sign_ * (estimates.values.back() - estimates.values[0]), 1e-12 * width_);
  // A random block's values are close together too, but in the middle of the spectrum.
  const bool is_crowded = spread < kWidestSpread * width_ && estimates.residuals[0] < 10 * kWidestSpread * width_;
  if (!is_crowded || !move_shift(first, std::max(spread, 1e-14 * std::abs(first)))) return false;
  run_.for_ranges(residuals.cols(), kPanel, [&](std::int64_t begin, std::int64_t /*end*/, int thread) {
    solve(columns_of(residuals, begin, kPanel), thread);
  });
  return true;
}

}  // namespace parlearn::detail::lanczos
