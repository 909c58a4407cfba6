#include "recommenders/blend/content_ridge.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/serial_run.hpp"
#include "recommenders/blend/vector_math.hpp"
#include "recommenders/item_tables/sparse_product.hpp"

namespace parlearn::detail {
namespace {

// For rows of length 1 and a mean weight of 1. On validation splits of Online Retail and citeulike-t, 1 and 3 did
// alike.
constexpr float kRidgePenalty = 1;
constexpr int kConjugateGradientSteps = 10;
constexpr std::int64_t kLanes = 16;  // regressions that share a pass over the features
using Lanes = std::array<float, kLanes>;
using Weights = std::vector<Lanes>;  // by feature

Lanes predict(WeightedRows features, const Weights& weights) {
  Lanes sums{};
  for (std::int64_t at = 0; at < features.count; ++at) {
    add_scaled(sums.data(), features.weights[at], weights[features.rows[at]].data(), kLanes);
  }
  return sums;
}

void add_outer_product(WeightedRows features, float scale, Lanes values, Weights& sums) {
  for (std::int64_t at = 0; at < features.count; ++at) {
    add_scaled(sums[features.rows[at]].data(), scale * features.weights[at], values.data(), kLanes);
  }
}

Lanes dots(const Weights& left, const Weights& right) {
  Lanes sums{};
  for (std::size_t row = 0; row < left.size(); ++row) {
    for (std::int64_t lane = 0; lane < kLanes; ++lane) sums[lane] += left[row][lane] * right[row][lane];
  }
  return sums;
}

Lanes ratios(Lanes numerators, const Lanes& denominators) {
  for (std::int64_t lane = 0; lane < kLanes; ++lane)
    numerators[lane] = denominators[lane] > 1e-12F ? numerators[lane] / denominators[lane] : 0;
  return numerators;
}

// Conjugate gradients on (F' D F + kRidgePenalty I) W = right side, in every lane at once. D holds the
// `sample_weights`.
Weights solve_ridge(const Csr& features, Span<const std::int32_t> known, Span<const float> sample_weights,
                    Weights residual, Run& run) {
  Weights solution(residual.size());
  Weights direction = residual;
  Weights product(residual.size());
  Lanes square = dots(residual, residual);
  for (int step = 0; step < kConjugateGradientSteps; ++step) {
    run.check_interrupt();
    for (std::size_t row = 0; row < product.size(); ++row) {
      for (std::int64_t lane = 0; lane < kLanes; ++lane) product[row][lane] = kRidgePenalty * direction[row][lane];
    }
    for (std::int64_t row = 0; row < known.size(); ++row) {
      const WeightedRows entries = entries_of(features, known[row]);
      add_outer_product(entries, sample_weights[row], predict(entries, direction), product);
    }
    const Lanes alpha = ratios(square, dots(direction, product));
    for (std::size_t row = 0; row < product.size(); ++row) {
      for (std::int64_t lane = 0; lane < kLanes; ++lane) {
        solution[row][lane] += alpha[lane] * direction[row][lane];
        residual[row][lane] -= alpha[lane] * product[row][lane];
      }
    }
    const Lanes next_square = dots(residual, residual);
    const Lanes beta = ratios(next_square, square);
    square = next_square;
    for (std::size_t row = 0; row < product.size(); ++row) {
      for (std::int64_t lane = 0; lane < kLanes; ++lane) {
        direction[row][lane] = residual[row][lane] + (beta[lane] * direction[row][lane]);
      }
    }
  }
  return solution;
}

// Each column of `targets`, which has a row for each known item, is regressed about its weighted mean.
Matrix regress(const Csr& features, Span<const std::int32_t> known, Span<const float> sample_weights,
               const Matrix& targets, Span<const std::int32_t> others, Run& run) {
  Matrix estimates(others.size(), targets.cols());
  run.for_each((targets.cols() + kLanes - 1) / kLanes, [&](std::int64_t block, int thread) {
    const std::int64_t first = block * kLanes;
    const std::int64_t width = std::min(kLanes, targets.cols() - first);
    Lanes mean{};
    for (std::int64_t row = 0; row < known.size(); ++row) {
      add_scaled(mean.data(), sample_weights[row] / static_cast<float>(known.size()), targets.row(row) + first, width);
    }
    Weights right_side(features.cols);
    for (std::int64_t row = 0; row < known.size(); ++row) {
      Lanes centred{};
      for (std::int64_t lane = 0; lane < width; ++lane) centred[lane] = targets.row(row)[first + lane] - mean[lane];
      add_outer_product(entries_of(features, known[row]), sample_weights[row], centred, right_side);
    }
    const Weights weights =
        solve_ridge(features, known, sample_weights, std::move(right_side), SerialRun(run, thread).run());
    for (std::int64_t row = 0; row < others.size(); ++row) {
      const Lanes estimate = predict(entries_of(features, others[row]), weights);
      for (std::int64_t lane = 0; lane < width; ++lane) estimates.row(row)[first + lane] = mean[lane] + estimate[lane];
    }
  });
  return estimates;
}

std::vector<float> typicality_of(const Csr& features, Span<const std::int32_t> known, Span<const std::int32_t> others) {
  std::vector<float> mean(features.cols);
  const std::vector<float> shares(known.size(), 1 / static_cast<float>(std::max<std::int64_t>(known.size(), 1)));
  add_sparse_rows(features, {known.data(), shares.data(), known.size()}, mean.data());
  float mean_square_norm = 1e-6F;
  for (const float entry : mean) mean_square_norm += entry * entry;
  std::vector<float> typicality(others.size());
  for (std::int64_t row = 0; row < others.size(); ++row) {
    const WeightedRows entries = entries_of(features, others[row]);
    for (std::int64_t at = 0; at < entries.count; ++at) {
      typicality[row] += entries.weights[at] * mean[entries.rows[at]] / mean_square_norm;
    }
  }
  return typicality;
}

}  // namespace

ContentEstimates estimate_from_content(const ContentSpace& space, Span<const std::int32_t> likes,
                                       Span<const std::int32_t> known, Span<const std::int32_t> others, Run& run) {
  const std::int64_t width = space.factors.cols();
  double mean_likes = 0;
  for (const std::int32_t item : known) mean_likes += likes[item] / static_cast<double>(known.size());
  // Factors are more reliable with more likes. Of the weights 1, r and r^2, r did best over both validation splits.
  std::vector<float> sample_weights(known.size());
  float mean_weight = 0;
  Matrix targets(known.size(), (2 * width) + 1);
  for (std::int64_t row = 0; row < known.size(); ++row) {
    float* target = targets.row(row);
    space.add_direction(known[row], 1, target);
    sample_weights[row] = target[2 * width] = static_cast<float>(std::sqrt(likes[known[row]] / mean_likes));
    mean_weight += sample_weights[row] / static_cast<float>(known.size());
    add_scaled(target + width, target[2 * width], target, width);
  }
  for (float& weight : sample_weights) weight /= mean_weight;
  const Matrix all = regress(space.features, known, sample_weights, targets, others, run);
  ContentEstimates estimates{
      {others.size(), width}, {others.size(), width}, {}, typicality_of(space.features, known, others)};
  for (std::int64_t row = 0; row < others.size(); ++row) {
    std::copy_n(all.row(row), width, estimates.directions.row(row));
    std::copy_n(all.row(row) + width, width, estimates.weighted_directions.row(row));
    estimates.popularities.push_back(all.row(row)[2 * width]);
  }
  return estimates;
}

}  // namespace parlearn::detail
