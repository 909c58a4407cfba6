#include "recommenders/factorization/initialization.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "support/random.hpp"

namespace parlearn::detail {
namespace {

constexpr double kMaxInitialNorm = 0.4;
constexpr double kMinInitialNorm = 0.05;
constexpr double kPerturbationNorm = 0.01;

// With a small initial norm, strong components grow before the noise is fitted, but that takes more passes. So for SGD
// the norm falls from its maximum at 5 passes to its minimum at 20. The other solvers set the scale in their first
// pass.
double initial_norm(Method method, int passes) {
  if (!is_sgd(method)) return kMaxInitialNorm;
  return std::clamp(kMaxInitialNorm * std::pow(5.0 / passes, 1.5), kMinInitialNorm, kMaxInitialNorm);
}

// Each coordinate's deviation, falling as 1 / (t + 1)^decay, for a vector of expected squared length length^2.
std::vector<double> deviations(std::int64_t n_factors, double length, double decay) {
  std::vector<double> profile(n_factors);
  double squares = 0;
  for (std::int64_t factor = 0; factor < n_factors; ++factor) {
    profile[factor] = std::pow(static_cast<double>(factor + 1), -decay);
    squares += profile[factor] * profile[factor];
  }
  for (double& deviation : profile) deviation *= length / std::sqrt(squares);
  return profile;
}

void add_noise(Side& side, Span<const std::int32_t> counts, const std::vector<double>& profile, bool nonnegative,
               std::uint64_t seed, Stream stream, Run& run) {
  run.for_ranges(counts.size(), side.row_grain(), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t index = begin; index < end; ++index) {
      if (counts[index] == 0) continue;
      Random random(seed, stream, index);
      float* row = side.factors.row(index);
      for (const double deviation : profile) {
        // Both have mean square 1. The fourth power keeps nonnegative rows from being nearly parallel.
        const double uniform = random.uniform();
        const double draw =
            nonnegative ? 3 * (uniform * uniform) * (uniform * uniform) : std::sqrt(3.0) * ((2 * uniform) - 1);
        *row++ += static_cast<float>(deviation * draw);
      }
    }
  });
}

}  // namespace

Parameters cold_start(const Problem& problem, const MatrixFactorizationOptions& options, Method method, int passes,
                      Run& run) {
  Parameters start(problem, options.n_factors);
  if (options.biases) {
    const Baseline& baseline = problem.baseline;
    scale_row(baseline.user_biases.data(), problem.to_unit, problem.ratings.rows, start.users.biases.data());
    scale_row(baseline.item_biases.data(), problem.to_unit, problem.ratings.cols, start.items.biases.data());
  }
  // Whole-row solves would fit every user exactly to equal random coordinates, and then unlearn them slowly.
  // With falling coordinates, components come in a few at a time, as they do under SGD and CCD++.
  const double decay = method == Method::kAls || method == Method::kCcd ? 1 : 0;
  add_noise(start.items, problem.item_counts, deviations(options.n_factors, initial_norm(method, passes), decay),
            options.nonnegative, options.random_state, Stream::kStart, run);
  return start;
}

void perturb_items(Parameters& parameters, const Problem& problem, const MatrixFactorizationOptions& options, int round,
                   Run& run) {
  add_noise(parameters.items, problem.item_counts, deviations(options.n_factors, kPerturbationNorm, 0),
            options.nonnegative, options.random_state + round, Stream::kReinitialization, run);
}

void copy_warm_rows(const WarmStartSide& earlier, const IdMap& ids, Span<const std::int32_t> counts,
                    const MatrixFactorizationOptions& options, Units units, Side& side, Run& run) {
  for_shared_rows(earlier, ids, run, [&](std::int32_t index, std::int32_t old) {
    if (counts[index] == 0) return;
    float* row = side.factors.row(index);
    scale_row(earlier.factors.row(old), 1 / units.factor, options.n_factors, row);
    if (options.nonnegative) std::replace_if(row, row + options.n_factors, [](float value) { return value < 0; }, 0.0F);
    if (options.biases) side.biases[index] = earlier.biases[old] / units.rating;
  });
}

}  // namespace parlearn::detail
