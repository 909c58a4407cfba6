#include "decomposition/nmf/row_nnls.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/cholesky.hpp"

namespace parlearn::detail::nmf {

RowNnls::RowNnls(const DenseMatrix<double>& gram, Penalty penalty, Run& run, int thread)
    : whole_gram_(gram), penalty_(penalty), size_(gram.rows()), gram_(gram), gradient_(size_), poll_(run, thread) {}

// It sums over the observed entries or subtracts the missing ones, whichever are fewer.
void RowNnls::exclude_missing(const MissingIndices& missing_indices, MatrixView<double> fixed_rows) {
  constexpr std::int64_t kBatch = 48;
  gram_ = whole_gram_;
  if (missing_indices.count() == 0) return;
  if (own_gram_.rows() == 0) {
    own_gram_ = DenseMatrix<double>(size_, size_);
    gathered_ = DenseMatrix<double>(kBatch, size_);
  }
  gram_ = own_gram_;
  const std::int64_t stride = gram_.stride();
  std::int64_t waiting = 0;
  bool adds = false;
  const auto flush = [&] {
    dense_kernels<double>().multiply(
        {gathered_.data(), 1, stride, gathered_.data(), stride, gram_.data(), stride, size_, stride, waiting, adds});
    count(waiting * size_ * size_ / 8);
    waiting = 0;
    adds = true;
  };
  const auto gather = [&](std::int64_t partner) {
    if (stopped_) return;
    std::copy_n(fixed_rows.row(partner), stride, gathered_.row(waiting));
    if (++waiting == kBatch) flush();
  };
  const bool subtracts = 2 * missing_indices.count() < fixed_rows.rows();
  subtracts ? missing_indices.each_missing(gather) : missing_indices.each_observed(fixed_rows.rows(), gather);
  flush();
  if (!subtracts) return;

  for (std::int64_t at = 0; at < size_ * stride; ++at) gram_.data()[at] = whole_gram_.data()[at] - gram_.data()[at];
  // A component that lies mostly in the missing entries leaves a difference that is largely rounding error.
  for (std::int64_t at = 0; at < size_; ++at) {
    if (gram_(at, at) >= 1e-6 * whole_gram_(at, at)) continue;
    adds = false;
    missing_indices.each_observed(fixed_rows.rows(), gather);
    flush();
    return;
  }
}

void RowNnls::add_to_gram(const DenseMatrix<double>& extra) {
  for (std::int64_t at = 0; at < size_ * extra.stride(); ++at) own_gram_.data()[at] += extra.data()[at];
}

void RowNnls::start(const double* rhs, double* row) {
  rhs_ = rhs;
  row_ = row;
  for (std::int64_t at = 0; at < size_; ++at) gradient_[at] = -rhs[at];
  for (std::int64_t at = 0; at < size_; ++at) {
    const double value = std::exchange(row[at], 0);
    move(at, value);
  }
}

void RowNnls::move(std::int64_t at, double value) {
  const double change = value - row_[at];
  if (change == 0) return;
  row_[at] = value;
  const double* couplings = gram_.row(at);
  double* slopes = gradient_.data();
  for (std::int64_t other = 0; other < size_; ++other) slopes[other] += change * couplings[other];
}

double RowNnls::move_coordinate(std::int64_t at) {
  const double old = row_[at];
  const double slope = gradient_[at] + penalty_.l1 + (penalty_.l2 * old);
  if (old == 0 && slope >= 0) return 0;
  const double curvature = gram_(at, at) + penalty_.l2;
  const double best = curvature > 0 ? std::max(0.0, old - (slope / curvature)) : 0;
  move(at, best);
  return (old - best) * (slope + (curvature * (best - old) / 2));
}

double RowNnls::sweep() {
  double gain = 0;
  for (std::int64_t at = 0; at < size_; ++at) gain += move_coordinate(at);
  count(size_ * size_);
  return gain;
}

void RowNnls::descend(int max_sweeps, double enough) {
  const double first_gain = sweep();
  for (int done = 1; done < max_sweeps && !stopped_; ++done) {
    if (sweep() <= enough * first_gain) break;
  }
}

void RowNnls::descend_without(const std::vector<bool>& fixed, int sweeps) {
  for (int done = 0; done < sweeps && !stopped_; ++done) {
    for (std::int64_t at = 0; at < size_; ++at) {
      if (!fixed[at]) move_coordinate(at);
    }
    count(size_ * size_);
  }
}

// Goes towards the minimum over the positive coordinates. Returns false if one of them reached 0 on the way.
bool RowNnls::newton_step() {
  support_.clear();
  step_.clear();
  for (std::int64_t at = 0; at < size_; ++at) {
    if (row_[at] == 0) continue;
    support_.push_back(at);
    step_.push_back(-(gradient_[at] + penalty_.l1 + (penalty_.l2 * row_[at])));
  }
  const auto size = static_cast<std::int64_t>(support_.size());
  system_.resize(size * size);
  const MatrixView<double> system(system_.data(), size, size);
  for (std::int64_t at = 0; at < size; ++at) {
    for (std::int64_t other = 0; other <= at; ++other) system(at, other) = gram_(support_[at], support_[other]);
    // The slight excess keeps a singular system's step defined: along a flat direction it runs to the boundary.
    system(at, at) = (system(at, at) + penalty_.l2) * (1 + 1e-13);
  }
  solve_semidefinite(system, step_.data(), 1e-14);
  count(size * size * size);

  double length = 1;
  std::int64_t blocking = -1;
  for (std::int64_t at = 0; at < size; ++at) {
    if (row_[support_[at]] + (length * step_[at]) >= 0) continue;
    length = -row_[support_[at]] / step_[at];
    blocking = at;
  }
  for (std::int64_t at = 0; at < size; ++at) {
    move(support_[at], at == blocking ? 0 : std::max(0.0, row_[support_[at]] + (length * step_[at])));
  }
  return blocking < 0;
}

// An active-set method after Lawson and Hanson (1974), in which a sweep frees every coordinate whose gradient is
// negative.
void RowNnls::solve() {
  constexpr int kMaxRounds = 50;
  for (int round = 0; round < kMaxRounds && !stopped_; ++round) {
    if (sweep() <= 1e-26 * std::abs(fit())) break;
    while (!newton_step() && !stopped_) {
    }
  }
}

double RowNnls::fit() const {
  double twice = 0;
  for (std::int64_t at = 0; at < size_; ++at) twice += row_[at] * (gradient_[at] - rhs_[at]);
  return twice / 2;
}

double RowNnls::penalty() const {
  double total = 0;
  for (std::int64_t at = 0; at < size_; ++at) total += penalty_.of(row_[at], row_[at] * row_[at]);
  return total;
}

}  // namespace parlearn::detail::nmf
