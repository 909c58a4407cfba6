#include "text/pair_weights.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "text/cooccurrences.hpp"

namespace parlearn::detail {
namespace {

// By raw counts, "the" would be every word's top context. So a pair counts only its excess over kExpectedCountFactor
// times the count expected under independence, and words with a frequency above kSubsamplingThreshold are damped, as by
// word2vec's subsampling. Both are empirical: docs/benchmarks-words.md says what the defaults were chosen on.
constexpr double kExpectedCountFactor = 1.5;
constexpr double kSubsamplingThreshold = 2e-5;
// The least fraction of its count that a pair keeps, so that text with no pattern still has an objective.
constexpr float kMinKeptFraction = 1e-4F;

}  // namespace

std::vector<double> totals_by_word(const Csr& pairs, Run& run) {
  std::vector<double> totals(pairs.cols);
  for_each_row(pairs, run, [&](std::int32_t row) {
    const float* values = pairs.values.data();
    totals[word_of_row(row, run)] = std::accumulate(values + pairs.offsets[row], values + pairs.offsets[row + 1], 0.0);
  });
  run.ranks().sum(totals.data(), pairs.cols);
  return totals;
}

void weigh_pairs(Csr& pairs, const std::vector<double>& totals, Run& run) {
  struct Word {
    float share;
    float damping;
  };
  const double total = std::accumulate(totals.begin(), totals.end(), 0.0);
  std::vector<Word> words(totals.size());
  std::transform(totals.begin(), totals.end(), words.begin(), [&](double own) {
    const double damping = std::sqrt(kSubsamplingThreshold / std::max(kSubsamplingThreshold, own / total));
    return Word{static_cast<float>(own / total), static_cast<float>(damping)};
  });
  for_each_row(pairs, run, [&](std::int32_t row) {
    const std::int64_t word = word_of_row(row, run);
    const auto expected_scale = static_cast<float>(kExpectedCountFactor * totals[word]);
    const float damping = words[word].damping;
    for (std::int64_t at = pairs.offsets[row]; at < pairs.offsets[row + 1]; ++at) {
      const Word context = words[pairs.indices[at]];
      const float count = pairs.values[at];
      // That a word recurs near itself says nothing of its meaning.
      const float excess = pairs.indices[at] == word ? 0 : count - (expected_scale * context.share);
      pairs.values[at] = pair_weight(std::max(excess, kMinKeptFraction * count) * damping * context.damping);
    }
  });
}

}  // namespace parlearn::detail
