// Fits mean + user bias + item bias by a few alternating sweeps of ridge regression.
#include "recommenders/factorization/baseline.hpp"

#include <algorithm>
#include <vector>

#include "ranks/ranks.hpp"

namespace parlearn::detail {
namespace {

// A bias is the mean of its row's residuals and of this many zeros. Held-out error is flat from about 1 to 5.
constexpr double kPriorCount = 3;
constexpr int kSweeps = 3;

}  // namespace

Baseline fit_baseline(const Csr& ratings, Span<const std::int32_t> item_counts, double center, Run& run) {
  Baseline baseline{Buffer<float>(ratings.rows), Buffer<float>(ratings.cols)};
  // Each part of the rows has item sums of its own, in all no more memory than a byte an entry.
  const std::int64_t cols = ratings.cols;
  const std::vector<std::int32_t> cuts =
      balanced_row_cuts(ratings, std::max<std::int64_t>({8 * cols, ratings.size() / 256, 1 << 15}));
  const auto parts = static_cast<std::int64_t>(cuts.size()) - 1;
  Buffer<double> item_sums(parts * cols);
  Buffer<double> totals(cols);
  const std::int32_t* items = ratings.indices.data();
  const float* values = ratings.values.data();
  float* item_biases = baseline.item_biases.data();

  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    run.for_each(parts, [&](std::int64_t part, int /*thread*/) {
      double* sums = &item_sums[part * cols];
      std::fill_n(sums, cols, 0.0);
      for (std::int32_t user = cuts[part]; user < cuts[part + 1]; ++user) {
        const std::int64_t begin = ratings.offsets[user];
        const std::int64_t end = ratings.offsets[user + 1];
        double total = 0;
        for (std::int64_t at = begin; at < end; ++at) total += values[at] - item_biases[items[at]];
        const auto count = static_cast<double>(end - begin);
        const double bias = (total - (count * center)) / (count + kPriorCount);
        baseline.user_biases[user] = static_cast<float>(bias);
        const double fitted = center + bias;
        for (std::int64_t at = begin; at < end; ++at) sums[items[at]] += values[at] - fitted;
      }
    });
    run.for_ranges(cols, 2048, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t item = begin; item < end; ++item) {
        double total = 0;
        for (std::int64_t part = 0; part < parts; ++part) total += item_sums[(part * cols) + item];
        totals[item] = total;
      }
    });
    run.ranks().sum(totals.data(), cols);
    for (std::int64_t item = 0; item < cols; ++item) {
      item_biases[item] = static_cast<float>(totals[item] / (item_counts[item] + kPriorCount));
    }
  }
  return baseline;
}

}  // namespace parlearn::detail
