#include "linear/logistic/loss.hpp"

#include <cmath>
#include <utility>

#include "core/memory.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/logistic_api.hpp"
#include "linear/logistic/conjugate_gradients.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::detail::logistic {
namespace {

constexpr std::int64_t kExpCost = 20;
constexpr double kLeastFrequency = 1e-18;  // the best intercept of a class without weight is minus infinity
constexpr double kInterceptTolerance = 1e-12;
constexpr int kMaxInterceptSteps = 30;

double max_abs(const Vector& values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

}  // namespace

Loss::Loss(std::vector<std::int32_t> labels, std::int64_t n_classes, Vector weights, Run& run)
    : labels_(std::move(labels)),
      width_(n_classes == 2 ? 1 : n_classes),
      weights_(std::move(weights)),
      frequencies_(n_classes) {
  require_memory(3.0 * sizeof(double) * static_cast<double>(rows() * width_), "the scores of every row and class");
  scores_ = Buffer<double>(rows() * width_);
  origin_ = Buffer<double>(rows() * width_);
  probabilities_ = large_zeros(rows() * width_, run);
  for (std::int64_t row = 0; row < rows(); ++row) frequencies_[labels_[row]] += weights_[row];
  run.ranks().sum(frequencies_.data(), n_classes);
  for (double& frequency : frequencies_) frequency = std::clamp(frequency, kLeastFrequency, 1.0);
}

Vector Loss::prior_scores() const {
  if (width_ == 1) return {std::log(frequencies_[1] / frequencies_[0])};
  Vector scores(width_);
  for (std::int64_t at = 0; at < width_; ++at) scores[at] = std::log(frequencies_[at]);
  subtract_mean(scores.data(), width_);
  return scores;
}

double Loss::prior_value() const {
  double entropy = 0;
  for (const double frequency : frequencies_) entropy -= frequency * std::log(frequency);
  return entropy;
}

double Loss::terms(std::int64_t first, MatrixView<double> scores, double* probabilities) const {
  return kernels::active().logistic->log_loss({labels_.data() + first, weights_.data() + first, scores.rows(), width_,
                                               scores.data(), scores.stride(), probabilities});
}

double Loss::visit(std::int64_t first, MatrixView<double> scores) {
  double* kept = scores_.data() + (first * width_);
  if (scores.stride() == width_) {
    std::copy_n(scores.data(), scores.rows() * width_, kept);
  } else {
    copy_matrix(scores, MatrixView<double>(kept, scores.rows(), width_));
  }
  return terms(first, scores, probabilities_.data() + (first * width_));
}

template <class Real>
void Loss::apply_hessians(std::int64_t first, MatrixView<Real> changes, const RowSample* sample) const {
  if (width_ == 1) {
    for (std::int64_t at = 0; at < changes.rows(); ++at) {
      const std::int64_t place = first + at;
      const std::int64_t row = sample != nullptr ? sample->rows[place] : place;
      const double factor = sample != nullptr ? sample->factors[place] : 1;
      changes(at, 0) *= static_cast<Real>(factor * weights_[row] * probabilities_[row] * (1 - probabilities_[row]));
    }
    return;
  }
  const std::int64_t skipped = sample != nullptr ? 0 : first;
  const kernels::SoftmaxHessianRows<Real> rows{probabilities_.data() + (skipped * width_),
                                               weights_.data() + skipped,
                                               sample != nullptr ? sample->rows.data() + first : nullptr,
                                               sample != nullptr ? sample->factors.data() + first : nullptr,
                                               changes.rows(),
                                               width_,
                                               changes.data(),
                                               changes.stride()};
  if constexpr (std::is_same_v<Real, float>) {
    kernels::active().logistic->apply_float_hessians(rows);
  } else {
    kernels::active().logistic->apply_double_hessians(rows);
  }
}

template void Loss::apply_hessians(std::int64_t, MatrixView<float>, const RowSample*) const;
template void Loss::apply_hessians(std::int64_t, MatrixView<double>, const RowSample*) const;

// Adds up the contiguous rows of width() values that fill(first, values) writes for the rows from `first` on.
template <class Fill>
Vector Loss::sum_rows(Run& run, const Fill& fill) const {
  const std::int64_t grain = std::max<std::int64_t>(64, grain_for(kExpCost * width_));
  std::vector<Vector> parts((rows() + grain - 1) / grain);
  run.for_ranges(rows(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Vector storage((end - begin) * width_);
    const MatrixView<double> values(storage.data(), end - begin, width_);
    fill(begin, values);
    Vector& sums = parts[begin / grain];
    sums.resize(width_);
    add_column_sums(values, sums.data());
  });
  Vector total(width_);
  for (const Vector& part : parts) {
    for (std::int64_t at = 0; at < width_; ++at) total[at] += part[at];
  }
  run.ranks().sum(total.data(), width_);
  return total;
}

double Loss::value_on_line(double length, Run& run) const {
  return sum_rows(run, [&](std::int64_t first, MatrixView<double> values) {
    const std::int64_t size = values.rows() * width_;
    const double* origin = origin_.data() + (first * width_);
    std::transform(origin, origin + size, scores_.data() + (first * width_), values.data(),
                   [=](double from, double to) { return from + (length * (to - from)); });
    const double total = terms(first, values, nullptr);
    std::fill_n(values.data(), size, 0);
    values(0, 0) = total;
  })[0];
}

Vector Loss::curvatures(std::optional<std::int64_t> output, Run& run) const {
  Vector values(rows());
  if (output || width_ == 1) {
    visit_all(rows(), run, [&, at = output.value_or(0)](std::int64_t row) { values[row] = curvature(row, at); });
    return values;
  }
  const auto add_up = [&](std::int64_t row) {
    const double* own = probabilities_.data() + (row * width_);
    const auto spread = [](double probability) { return probability * (1 - probability); };
    values[row] = weights_[row] * std::transform_reduce(own, own + width_, 0.0, std::plus<>(), spread);
  };
  visit_all(rows(), run, add_up, 4 * width_);
  return values;
}

Vector Loss::total_curvatures(Run& run) const {
  return sum_rows(run, [&](std::int64_t first, MatrixView<double> values) {
    if (width_ == 1) {
      for (std::int64_t row = 0; row < values.rows(); ++row) values.data()[row] = curvature(first + row, 0);
      return;
    }
    for (std::int64_t row = 0; row < values.rows(); ++row) {
      for (std::int64_t at = 0; at < width_; ++at) values(row, at) = curvature(first + row, at);
    }
  });
}

void Loss::mix_probabilities(const Vector& earlier, double share, Run& run) {
  visit_all(size_of(earlier), run,
            [&](std::int64_t at) { probabilities_[at] += share * (earlier[at] - probabilities_[at]); });
}

std::optional<Vector> Loss::optimize_intercepts(Run& run) {
  Vector total(width_);
  Vector shift(width_);
  for (int iteration = 0; iteration < kMaxInterceptSteps; ++iteration) {
    Vector gradient = sum_rows(run, [&](std::int64_t first, MatrixView<double> values) {
      std::copy_n(scores_.data() + (first * width_), values.rows() * width_, values.data());
      shift_rows(1.0, shift.data(), values);
      visit(first, values);
    });
    if (max_abs(gradient) <= kInterceptTolerance) return total;
    if (width_ > 1) subtract_mean(gradient.data(), width_);
    const Vector diagonal = total_curvatures(run);
    const auto hessian = [&](const Vector& in, Vector& out) {
      if (width_ == 1) {
        out = {diagonal[0] * in[0]};
        return;
      }
      out = sum_rows(run, [&](std::int64_t first, MatrixView<double> values) {
        shift_rows(1.0, in.data(), values);
        apply_hessians(first, values);
      });
    };
    const auto precondition = [&](const Vector& in, Vector& out) {
      for (std::int64_t at = 0; at < width_; ++at) out[at] = in[at] / (diagonal[at] + kInterceptTolerance);
    };
    shift = minimize_quadratic(hessian, precondition, gradient, {1e-6, 1e-26}, run).change;
    // Within this length the curvature changes so little that a step always descends.
    const double excess = std::max(1.0, 2 * max_abs(shift));
    for (std::int64_t at = 0; at < width_; ++at) total[at] += shift[at] /= excess;
  }
  return std::nullopt;
}

double Loss::shrinking_cost(double share, Run& run) const {
  const auto cost_of = [&](std::int64_t row) {
    if (weights_[row] == 0) return 0.0;
    const double own = width_ > 1 ? probabilities_[(row * width_) + labels_[row]]
                                  : 1 / (1 + std::exp((1 - (2 * labels_[row])) * scores_[row]));
    const double shrunk = own + ((1 - share) * (1 - own));
    return weights_[row] * (((1 - shrunk) * std::log(share)) + (shrunk * std::log(shrunk / own)));
  };
  return run.ranks().sum(sum_over(rows(), run, cost_of, 3 * kExpCost));
}

}  // namespace parlearn::detail::logistic
