#include "kernel_svm/probabilities.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/cholesky.hpp"
#include "support/random.hpp"

namespace parlearn::detail::kernel_svm {
namespace {

constexpr int kFolds = 5;

// Newton's method with backtracking, on Platt's smoothed targets (Lin, Lin and Weng, 2007).
PlattSigmoid fit_sigmoid(const std::vector<double>& values, const std::vector<double>& targets) {
  const auto n_positive = static_cast<double>(std::count(targets.begin(), targets.end(), 1.0));
  const double n_negative = static_cast<double>(targets.size()) - n_positive;
  const auto smoothed = [&](std::size_t at) {
    return targets[at] > 0 ? (n_positive + 1) / (n_positive + 2) : 1 / (n_negative + 2);
  };
  const auto loss_at = [&](double a, double b) {
    double loss = 0;
    for (std::size_t at = 0; at < values.size(); ++at) {
      const double exponent = (a * values[at]) + b;
      loss += (smoothed(at) * exponent) + std::max(0.0, -exponent) + std::log1p(std::exp(-std::abs(exponent)));
    }
    return loss;
  };
  PlattSigmoid sigmoid{0, std::log((n_negative + 1) / (n_positive + 1))};
  double loss = loss_at(sigmoid.a, sigmoid.b);
  for (int iteration = 0; iteration < 100; ++iteration) {
    constexpr double kRidge = 1e-12;
    double aa = kRidge;
    double ab = 0;
    double bb = kRidge;
    double slope_a = 0;
    double slope_b = 0;
    for (std::size_t at = 0; at < values.size(); ++at) {
      const double probability = 1 / (1 + std::exp((sigmoid.a * values[at]) + sigmoid.b));
      const double curvature = probability * (1 - probability);
      aa += curvature * values[at] * values[at];
      ab += curvature * values[at];
      bb += curvature;
      slope_a += (smoothed(at) - probability) * values[at];
      slope_b += smoothed(at) - probability;
    }
    const double determinant = (aa * bb) - (ab * ab);
    if (std::max(std::abs(slope_a), std::abs(slope_b)) < 1e-5 || !(determinant > 0)) break;
    const double step_a = ((ab * slope_b) - (bb * slope_a)) / determinant;
    const double step_b = ((ab * slope_a) - (aa * slope_b)) / determinant;
    const double descent = (slope_a * step_a) + (slope_b * step_b);
    for (double length = 1;; length /= 2) {
      if (length < 1e-10) return sigmoid;
      const PlattSigmoid trial{sigmoid.a + (length * step_a), sigmoid.b + (length * step_b)};
      const double trial_loss = loss_at(trial.a, trial.b);
      if (!(trial_loss < loss + (1e-4 * length * descent))) continue;
      sigmoid = trial;
      loss = trial_loss;
      break;
    }
  }
  return sigmoid;
}

}  // namespace

PlattSigmoid calibrate(const Trainer& trainer, const DualProblem& problem, std::uint64_t seed, std::int64_t key,
                       Run& run) {
  std::vector<std::int32_t> order =
      Random(seed, Stream::kHoldOut, key).permutation(static_cast<std::int32_t>(problem.ids.size()));
  std::stable_partition(order.begin(), order.end(), [&](std::int32_t at) { return problem.targets[at] > 0; });
  std::vector<double> values(order.size());
  bool converged = true;
  for (std::size_t fold = 0; fold < kFolds; ++fold) {
    // A held-out row stays in the problem with both bounds at 0, so that its gradient gives its decision value.
    DualProblem rest = problem;
    for (std::size_t at = fold; at < order.size(); at += kFolds) rest.lower[order[at]] = rest.upper[order[at]] = 0;
    const TrainedProblem trained = trainer.train(rest, {}, run);
    converged = converged && trained.converged;
    for (std::size_t at = fold; at < order.size(); at += kFolds) {
      values[order[at]] = problem.targets[order[at]] - trained.gradient[order[at]] + trained.intercept;
    }
  }
  PlattSigmoid sigmoid = fit_sigmoid(values, problem.targets);
  sigmoid.converged = converged;
  return sigmoid;
}

// Minimises p'Qp = the sum over pairs of (r_ji p_i - r_ij p_j)^2, subject to sum(p) = 1. The solution is in proportion
// to that of (Q + 11') p = 1, whose matrix is positive definite.
void couple_pairs(const double* exponents, std::int64_t n_classes, double* probabilities) {
  constexpr double kLeast = 1e-7;  // LIBSVM's bound on a pair's probability
  std::vector<double> storage(n_classes * n_classes, 1.0);
  const MatrixView<double> matrix(storage.data(), n_classes, n_classes);
  for (std::int64_t first = 0; first < n_classes; ++first) {
    for (std::int64_t second = first + 1; second < n_classes; ++second) {
      const double wins = std::clamp(1 / (1 + std::exp(*exponents++)), kLeast, 1 - kLeast);
      matrix(first, first) += (1 - wins) * (1 - wins);
      matrix(second, second) += wins * wins;
      matrix(second, first) -= wins * (1 - wins);
    }
  }
  std::fill_n(probabilities, n_classes, 1.0);
  solve_semidefinite(matrix, probabilities, 0);
  // The solve rounds at about this level, and a probability of 0 would have no logarithm.
  for (std::int64_t at = 0; at < n_classes; ++at) probabilities[at] = std::max(probabilities[at], 1e-16);
  const double total = std::accumulate(probabilities, probabilities + n_classes, 0.0);
  for (std::int64_t at = 0; at < n_classes; ++at) probabilities[at] /= total;
}

}  // namespace parlearn::detail::kernel_svm
