#include "linear/logistic/loss.hpp"

#include <cmath>
#include <utility>

#include "core/memory.hpp"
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
  for (Vector* table : {&scores_, &origin_, &probabilities_}) table->resize(rows() * width_);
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

// The two arrays may be one.
double Loss::term(std::int64_t row, const double* scores, double* probabilities) const {
  if (width_ == 1) {
    const double score = scores[0];
    const double odds = std::exp(-std::abs(score));
    probabilities[0] = (score < 0 ? odds : 1) / (1 + odds);
    return weights_[row] * (std::log1p(odds) + std::max(0.0, (1 - (2 * labels_[row])) * score));
  }
  const std::int64_t top = std::max_element(scores, scores + width_) - scores;
  const double highest = scores[top];
  const double shortfall = highest - scores[labels_[row]];
  double others = 0;
  for (std::int64_t at = 0; at < width_; ++at) {
    probabilities[at] = std::exp(scores[at] - highest);
    others += at == top ? 0 : probabilities[at];
  }
  const double scale = 1 / (1 + others);
  for (std::int64_t at = 0; at < width_; ++at) probabilities[at] *= scale;
  return weights_[row] * (std::log1p(others) + shortfall);
}

double Loss::visit(std::int64_t row, double* scores) {
  double* probabilities = probabilities_.data() + (row * width_);
  const double value = term(row, scores, probabilities);
  const std::int64_t hit = labels_[row] - (width_ == 1 ? 1 : 0);
  for (std::int64_t at = 0; at < width_; ++at) {
    scores_[(row * width_) + at] = scores[at];
    scores[at] = weights_[row] * (probabilities[at] - static_cast<double>(at == hit));
  }
  return value;
}

// Adds up the width() values that fill(row, values) writes.
template <class Fill>
Vector Loss::sum_rows(Run& run, const Fill& fill) const {
  const std::int64_t grain = std::max<std::int64_t>(64, grain_for(kExpCost * width_));
  std::vector<Vector> parts((rows() + grain - 1) / grain);
  run.for_ranges(rows(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    Vector values(width_);
    Vector sums(width_);
    for (std::int64_t row = begin; row < end; ++row) {
      fill(row, values.data());
      for (std::int64_t at = 0; at < width_; ++at) sums[at] += values[at];
    }
    parts[begin / grain] = std::move(sums);
  });
  Vector total(width_);
  for (const Vector& part : parts) {
    for (std::int64_t at = 0; at < width_; ++at) total[at] += part[at];
  }
  run.ranks().sum(total.data(), width_);
  return total;
}

double Loss::value_on_line(double length, Run& run) const {
  return sum_rows(run, [&](std::int64_t row, double* values) {
    const std::int64_t first = row * width_;
    for (std::int64_t at = 0; at < width_; ++at) {
      values[at] = origin_[first + at] + (length * (scores_[first + at] - origin_[first + at]));
    }
    values[0] = term(row, values, values);
  })[0];
}

Vector Loss::curvatures(std::optional<std::int64_t> output, Run& run) const {
  Vector values(rows());
  const std::int64_t first = output.value_or(0);
  const std::int64_t end = output ? first + 1 : width_;
  const auto add_up = [&](std::int64_t row) {
    for (std::int64_t at = first; at < end; ++at) values[row] += curvature(row, at);
  };
  visit_all(rows(), run, add_up, 4 * (end - first));
  return values;
}

Vector Loss::total_curvatures(Run& run) const {
  return sum_rows(run, [&](std::int64_t row, double* values) {
    for (std::int64_t at = 0; at < width_; ++at) values[at] = curvature(row, at);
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
    Vector gradient = sum_rows(run, [&](std::int64_t row, double* values) {
      for (std::int64_t at = 0; at < width_; ++at) values[at] = scores_[(row * width_) + at] + shift[at];
      visit(row, values);
    });
    if (max_abs(gradient) <= kInterceptTolerance) return total;
    if (width_ > 1) subtract_mean(gradient.data(), width_);
    const Vector diagonal = total_curvatures(run);
    const auto hessian = [&](const Vector& in, Vector& out) {
      out = sum_rows(run, [&](std::int64_t row, double* values) {
        std::copy(in.begin(), in.end(), values);
        apply_hessian(row, values);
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
