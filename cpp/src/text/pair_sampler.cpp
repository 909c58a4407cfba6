#include "text/pair_sampler.hpp"

#include <algorithm>
#include <utility>

#include "support/random.hpp"
#include "text/pair_weights.hpp"

namespace parlearn::detail {
namespace {

constexpr std::int64_t kProbabilityOne = 1 << 24;
constexpr std::int64_t kGoldenRatioStep = 10368889;  // kProbabilityOne / the golden ratio

std::int64_t fixed_probability(float weight) {
  return static_cast<std::int32_t>(std::min(weight, 1.0F) * kProbabilityOne);
}

}  // namespace

PairSampler::PairSampler(Csr weights, double unit, std::uint64_t seed, Run& run)
    : run_(run), pairs_(std::move(weights)), probability_sums_(pairs_.rows), seed_(seed) {
  for_each_row(pairs_, run, [&](std::int32_t row) {
    for (std::int64_t at = pairs_.offsets[row]; at < pairs_.offsets[row + 1]; ++at) {
      pairs_.values[at] = static_cast<float>(pairs_.values[at] / unit);
      probability_sums_[row] += fixed_probability(pairs_.values[at]);
    }
  });
}

// Systematic sampling: a pair is picked when the row's cumulative probability, plus a phase, crosses an integer. The
// phase advances by the golden ratio in each pass, which is a low-discrepancy sequence.
Csr PairSampler::sample(int pass) const {
  const auto phase_of = [&](std::int64_t row) {
    const std::int64_t first = Random(seed_, Stream::kPairs, word_of_row(row, run_)).below(kProbabilityOne);
    return (first + (pass * kGoldenRatioStep)) % kProbabilityOne;
  };
  Buffer<std::int64_t> offsets(std::int64_t{pairs_.rows} + 1);
  for (std::int32_t row = 0; row < pairs_.rows; ++row) {
    offsets[row + 1] = offsets[row] + ((phase_of(row) + probability_sums_[row]) / kProbabilityOne);
  }
  Csr targets(pairs_.rows, pairs_.cols, offsets[pairs_.rows]);
  targets.offsets = std::move(offsets);
  for_each_row(pairs_, run_, [&](std::int32_t row) {
    auto cumulative = static_cast<std::uint64_t>(phase_of(row));
    const auto size = static_cast<std::uint64_t>(targets.row_size(row));
    std::int32_t* cols = targets.indices.data() + targets.offsets[row];
    float* weights = targets.values.data() + targets.offsets[row];
    // With no branch on a pair: one that is not picked is overwritten by the next.
    for (std::int64_t at = pairs_.offsets[row]; cumulative / kProbabilityOne < size; ++at) {
      const float weight = pairs_.values[at];
      cols[cumulative / kProbabilityOne] = pairs_.indices[at];
      weights[cumulative / kProbabilityOne] = std::max(1.0F, weight);
      cumulative += fixed_probability(weight);
    }
  });
  return targets;
}

}  // namespace parlearn::detail
