// The initial guess at the penalties, from the singular values of a noise matrix, and the search's coordinates.
#include "recommenders/factorization/penalty_space.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

// The penalty shrinks each singular value of the fit by its weight. The best weight is near half of the largest
// singular value that noise alone would give, since shrinking also costs signal. The share is empirical; its data set
// is not recorded.
constexpr double kShareOfNoiseNorm = 0.48;
constexpr double kFirstExponent = 0.5;
constexpr double kMinNoise = 1e-4;
constexpr double kFewRatings = 10;

struct SideSummary {
  double rows = 0;                // with an entry
  double mean_log_count = 0;      // over entries
  double bias_squares = 0;        // over rows
  double explained_variance = 0;  // over entries

  SideSummary operator+(const SideSummary& other) const {
    return {rows + other.rows, mean_log_count + other.mean_log_count, bias_squares + other.bias_squares,
            explained_variance + other.explained_variance};
  }
};

SideSummary summarize(const Problem& problem, const Buffer<std::int32_t>& counts, const Buffer<float>& biases) {
  SideSummary side;
  const auto size = static_cast<double>(problem.n_ratings);
  for (std::int64_t row = 0; row < counts.size(); ++row) {
    if (counts[row] == 0) continue;
    const double bias = biases[row] * problem.to_unit;
    side.rows += 1;
    side.mean_log_count += counts[row] * std::log(counts[row]) / size;
    side.bias_squares += bias * bias;
    side.explained_variance += counts[row] * bias * bias / size;
  }
  return side;
}

}  // namespace

PenaltySpace::PenaltySpace(const Problem& problem, MatrixFactorizationOptions options, Units units, Run& run)
    : options_(std::move(options)), units_(units) {
  const SideSummary users = run.ranks().sum(summarize(problem, problem.user_counts, problem.baseline.user_biases));
  const SideSummary items = summarize(problem, problem.item_counts, problem.baseline.item_biases);
  const auto size = static_cast<double>(problem.n_ratings);
  typical_count_ = std::exp((users.mean_log_count + items.mean_log_count) / 2);
  // Unit noise on N entries of an m x n matrix, each divided by the root of its row's and column's counts, has a
  // largest singular value of about sqrt(m / N) + sqrt(n / N).
  noise_norm_ = std::sqrt(users.rows / size) + std::sqrt(items.rows / size);
  bias_variance_ = std::max(0.02, ((users.bias_squares / users.rows) + (items.bias_squares / items.rows)) / 2);
  const double center = problem.center * problem.to_unit;
  const double left = 1 - (center * center) - users.explained_variance - items.explained_variance;
  baseline_noise_ = std::sqrt(std::max(left, 0.05 * (1 - (center * center))));
}

Point PenaltySpace::guess(double noise) const {
  noise = noise > kMinNoise ? noise : kMinNoise;
  // For a bias, the Bayesian weight is the noise's variance over the biases' own.
  return {std::log2(kShareOfNoiseNorm * noise * noise_norm_ * std::sqrt(typical_count_)),
          options_.regularization_exponent.value_or(kFirstExponent), std::log2(noise * noise / bias_variance_)};
}

MatrixFactorizationOptions PenaltySpace::settings(const Point& point, double growth) const {
  MatrixFactorizationOptions settings = options_;
  // Noise's singular values grow as the root of the counts.
  settings.regularization =
      units_.rating * std::exp2(point[kStrength]) * std::pow(typical_count_ * growth, 0.5 - point[kExponent]);
  settings.regularization_exponent = point[kExponent];
  if (options_.biases && !options_.bias_regularization) {
    const double exponent = options_.bias_regularization_exponent.value_or(0);
    settings.bias_regularization_exponent = exponent;
    settings.bias_regularization = std::exp2(point[kBiasStrength]) / std::pow(kFewRatings, exponent);
  }
  default_unset_penalties(settings);
  return settings;
}

}  // namespace parlearn::detail
