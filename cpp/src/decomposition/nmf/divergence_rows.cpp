#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/feature_rows.hpp"
#include "decomposition/nmf/divergence.hpp"
#include "decomposition/nmf/row_nnls.hpp"

namespace parlearn::detail::nmf {
namespace {

// One row's least divergence: a few multiplicative updates, then Newton's method with a line search, each step of
// which is a quadratic programme. It owns scratch, so each task makes its own.
class RowSolver {
 public:
  RowSolver(double beta, const DenseMatrix<double>& components, const std::vector<double>& sums, Penalty penalty,
            Run& run, int thread)
      : beta_(beta),
        components_(components),
        sums_(sums),
        penalty_(penalty),
        size_(components.cols()),
        stride_(components.stride()),
        hessian_(size_, size_),
        gathered_(kBatch, size_),
        weighted_(kBatch, size_),
        program_(hessian_, penalty, run, thread),
        poll_(run, thread),
        linear_(stride_),
        gradient_(stride_),
        rhs_(stride_),
        target_(stride_),
        trial_(stride_) {}

  /// Returns the divergence. `w` is padded, and starts as zeros.
  double solve(RowReader& reader, std::int64_t row, const Prior* prior, double* w) {
    constexpr int kMaxSteps = 100;
    const bool has_missing = read(reader, row);
    prior_ = has_missing ? prior : nullptr;
    if (magnitude_ == 0 && prior_ == nullptr) return 0;
    warm_up(w);
    double objective = evaluate(w, estimates_);
    keeps_hessian_ = false;
    last_promised_ = 0;
    for (int step = 0; step < kMaxSteps && !stopped() && newton_step(w, objective); ++step) {
    }
    return divergence_;
  }

  [[nodiscard]] bool stopped() const { return stopped_ || program_.stopped(); }

 private:
  static constexpr std::int64_t kBatch = 48;

  // Lists the entries that need terms, and returns whether any is missing. Kullback-Leibler's zeros are linear in w.
  bool read(RowReader& reader, std::int64_t row) {
    indices_.clear();
    entries_.clear();
    bool has_missing = false;
    double least = std::numeric_limits<double>::infinity();
    double total = 0;
    reader.for_each(row, [&](std::int64_t col, double value) {
      if (value == 0) return;
      indices_.push_back(static_cast<std::int32_t>(col));
      entries_.push_back(value);
      has_missing = has_missing || std::isnan(value);
      if (value > 0) least = std::min(least, value), total += value;
    });
    const auto nonzeros = static_cast<double>(entries_.size());
    mean_ = total / static_cast<double>(components_.rows());
    magnitude_ = total > 0 ? nonzeros * std::pow(total / nonzeros, beta_) : 0;
    offset_ = total > 0 ? std::max(1e-30 * least, 1e-150) : 1e-30;
    is_linear_ = beta_ == 1 && !has_missing;
    if (!is_linear_) {
      estimates_.assign(components_.rows(), 0);
      for (std::size_t at = 0; at < indices_.size(); ++at) estimates_[indices_[at]] = entries_[at];
      entries_.swap(estimates_);
      indices_.resize(components_.rows());
      std::iota(indices_.begin(), indices_.end(), 0);
    }
    count_ = static_cast<std::int64_t>(indices_.size());
    gathers_ = count_ < components_.rows();
    entries_.resize(padded_cols<double>(count_), std::numeric_limits<double>::quiet_NaN());
    for (auto* values : {&estimates_, &targets_, &trials_, &negative_, &positive_}) values->resize(entries_.size());
    return has_missing;
  }

  [[nodiscard]] kernels::IndexedRows<double> chosen() const {
    return {components_.data(), stride_, indices_.data(), count_};
  }

  double find_terms(const std::vector<double>& estimates, bool sums_loss) {
    stopped_ = stopped_ || poll_.after(count_ * size_);
    return kernel_.terms({beta_, offset_, static_cast<std::int64_t>(entries_.size()), entries_.data(), estimates.data(),
                          negative_.data(), positive_.data(), sums_loss});
  }

  // Leaves the estimates of its result. What no component reaches cannot be improved, and counts as missing.
  void warm_up(double* w) {
    constexpr int kUpdates = 6;  // with this momentum, the quickest on text, spectra and the digits
    constexpr double kMomentum = 0.7;
    std::vector<double> floors(stride_);
    for (std::int64_t at = 0; at < size_; ++at) {
      const double share = static_cast<double>(components_.rows()) / static_cast<double>(size_);
      w[at] = sums_[at] > 0 ? mean_ * share / sums_[at] : 0;
      floors[at] = 1e-12 * w[at];
    }
    kernel_.dots(chosen(), w, estimates_.data());
    for (std::int64_t at = 0; at < count_ && beta_ <= 1 && mean_ > 0; ++at) {
      if (estimates_[at] == 0) entries_[at] = std::numeric_limits<double>::quiet_NaN();
    }
    const kernels::MultiplicativeRule<double> rule{stride_,     floors.data(),          penalty_.l1,
                                                   penalty_.l2, update_exponent(beta_), kMomentum};
    std::copy_n(w, stride_, trial_.begin());
    for (int done = 0; done < kUpdates; ++done) {
      find_terms(estimates_, false);
      kernel_.combine(chosen(), negative_.data(), gradient_.data());
      if (is_linear_) {
        std::copy_n(sums_.begin(), size_, linear_.begin());
      } else {
        kernel_.combine(chosen(), positive_.data(), linear_.data());
      }
      kernel_.update(rule, gradient_.data(), linear_.data(), w, trial_.data());
      kernel_.dots(chosen(), w, estimates_.data());
    }
  }

  [[nodiscard]] double penalty_at(const double* w) const {
    return penalty_.of(std::accumulate(w, w + size_, 0.0), std::inner_product(w, w + size_, w, 0.0));
  }

  // The objective. It leaves the terms and the divergence.
  double evaluate(const double* w, const std::vector<double>& estimates) {
    divergence_ = find_terms(estimates, true);
    if (is_linear_) {
      divergence_ += std::inner_product(w, w + size_, sums_.begin(), 0.0) -
                     std::accumulate(estimates.begin(), estimates.begin() + count_, 0.0);
    }
    return divergence_ + penalty_at(w) + (prior_ != nullptr ? prior_->cost(w) : 0);
  }

  // Less the penalty's. An entry's curvature is left out where it is negative.
  void find_hessian() {
    constexpr std::int64_t kBand = 8;  // rows, whose products stop at the diagonal
    const std::int64_t size = size_;
    for (std::int64_t first = 0; first == 0 || first < count_; first += kBatch) {
      const std::int64_t count = std::min(kBatch, count_ - first);
      for (std::int64_t at = 0; at < count; ++at) {
        const std::int64_t entry = first + at;
        const double bend = ((2 - beta_) * negative_[entry]) + ((beta_ - 1) * positive_[entry]);
        const double curvature = (bend + std::abs(bend)) / (2 * (estimates_[entry] + offset_));
        const double* __restrict partner = components_.row(indices_[entry]);
        double* __restrict weighted = weighted_.row(at);
        for (std::int64_t col = 0; col < size; ++col) weighted[col] = curvature * partner[col];
        if (gathers_) std::copy_n(partner, size, gathered_.row(at));
      }
      const double* fixed_rows = gathers_ ? gathered_.data() : components_.row(first);
      for (std::int64_t top = 0; top < size; top += kBand) {
        dense_kernels<double>().multiply({fixed_rows + top, 1, stride_, weighted_.data(), stride_, hessian_.row(top),
                                          stride_, std::min(kBand, size - top), top + kBand, count, first > 0});
      }
    }
    stopped_ = stopped_ || poll_.after(count_ * size * size / 8);
    for (std::int64_t at = 0; at < size; ++at) {
      for (std::int64_t other = 0; other <= at; ++other) {
        if (prior_ != nullptr) hessian_(at, other) += prior_->precision(at, other);
        hessian_(other, at) = hessian_(at, other);
      }
    }
  }

  // Less the penalty's. It overwrites the terms.
  void find_gradient(const double* w) {
    if (is_linear_) {
      kernel_.combine(chosen(), negative_.data(), gradient_.data());
      std::transform(sums_.begin(), sums_.begin() + size_, gradient_.begin(), gradient_.begin(), std::minus<>());
    } else {
      std::transform(positive_.begin(), positive_.end(), negative_.begin(), negative_.begin(), std::minus<>());
      kernel_.combine(chosen(), negative_.data(), gradient_.data());
    }
    for (std::int64_t at = 0; at < size_ && prior_ != nullptr; ++at) {
      gradient_[at] += std::inner_product(w, w + size_, prior_->precision.row(at), -prior_->rhs[at]);
    }
  }

  // Returns false at the minimum. A Hessian serves for as long as its steps are whole and shrink fast.
  bool newton_step(double* w, double& objective) {
    constexpr int kMaxHalvings = 20;
    constexpr double kFastShrink = 0.25;
    if (!keeps_hessian_) find_hessian();
    find_gradient(w);
    for (std::int64_t at = 0; at < size_; ++at) {
      rhs_[at] = std::inner_product(w, w + size_, hessian_.row(at), -gradient_[at]);
    }
    std::copy_n(w, size_, target_.begin());
    program_.start(rhs_.data(), target_.data());
    program_.solve();
    double promised = penalty_at(w) - penalty_at(target_.data());
    for (std::int64_t at = 0; at < size_; ++at) promised += gradient_[at] * (w[at] - target_[at]);

    // Newton's method is slow to raise an estimate from near 0, so none may fall below a tenth in one step.
    kernel_.dots(chosen(), target_.data(), targets_.data());
    double length = 1;
    for (std::int64_t at = 0; at < count_ && beta_ < 2; ++at) {
      if (!(entries_[at] > 0) || targets_[at] >= 0.1 * estimates_[at]) continue;
      length = std::min(length, 0.9 * estimates_[at] / (estimates_[at] - targets_[at]));
    }
    const double noise = 1e-14 * magnitude_;
    const double before = divergence_;
    for (int halving = 0; halving < kMaxHalvings; ++halving, length /= 2) {
      const auto between = [=](double from, double to) { return ((1 - length) * from) + (length * to); };
      std::transform(w, w + size_, target_.begin(), trial_.begin(), between);
      std::transform(estimates_.begin(), estimates_.end(), targets_.begin(), trials_.begin(), between);
      const double found = evaluate(trial_.data(), trials_);
      if (!(found <= objective - (1e-4 * length * promised) + noise)) continue;
      std::copy_n(trial_.begin(), size_, w);
      estimates_.swap(trials_);
      objective = found;
      keeps_hessian_ = length == 1 && promised < kFastShrink * last_promised_;
      last_promised_ = promised;
      return promised > (1e-8 * std::abs(objective)) + noise;
    }
    divergence_ = before;
    return false;
  }

  const kernels::DivergenceKernels<double>& kernel_ = divergence_kernels<double>();
  double beta_;
  const DenseMatrix<double>& components_;
  const std::vector<double>& sums_;  // of each component
  Penalty penalty_;
  std::int64_t size_;
  std::int64_t stride_;
  DenseMatrix<double> hessian_;
  DenseMatrix<double> gathered_;
  DenseMatrix<double> weighted_;
  RowNnls program_;
  StopPoll poll_;
  bool stopped_ = false;
  std::vector<double> linear_, gradient_, rhs_, target_, trial_;  // for each component

  const Prior* prior_ = nullptr;
  bool is_linear_ = false;
  bool gathers_ = false;  // are some columns left out?
  bool keeps_hessian_ = false;
  double last_promised_ = 0;
  std::int64_t count_ = 0;
  double mean_ = 0;
  double magnitude_ = 0;  // of the terms that cancel in the divergence
  double offset_ = 0;
  double divergence_ = 0;
  std::vector<std::int32_t> indices_;
  std::vector<double> entries_, estimates_, targets_, trials_, negative_, positive_;  // for each index
};

}  // namespace

DivergenceProjection project_divergence(const FeatureMatrix& checked, double beta,
                                        const DenseMatrix<double>& components, Penalty penalty, const Prior* prior,
                                        Run& run) {
  const std::int64_t rows = checked.rows();
  const std::int64_t size = components.cols();
  require_memory(static_cast<double>(rows * components.stride()) * sizeof(double), "W");
  DenseMatrix<double> w(rows, size);
  const std::vector<double> sums = column_sums<double>(components, run);
  const std::int64_t terms = beta == 1 ? stored_before(checked, rows) / rows : checked.cols();
  const std::int64_t grain = 4 * grain_for((terms + size) * (size + 16) * size / 16 + 1);
  const double divergence = run.sum((rows + grain - 1) / grain, [&](std::int64_t range, int thread) {
    RowReader reader(checked);
    RowSolver solver(beta, components, sums, penalty, run, thread);
    double total = 0;
    for (std::int64_t row = range * grain; row < std::min(rows, (range + 1) * grain) && !solver.stopped(); ++row) {
      total += solver.solve(reader, row, prior, w.row(row));
    }
    return total;
  });
  return {std::move(w), divergence};
}

}  // namespace parlearn::detail::nmf
