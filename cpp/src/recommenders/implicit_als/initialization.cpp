#include "recommenders/implicit_als/initialization.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "ranks/ranks.hpp"
#include "recommenders/implicit_als/basis.hpp"
#include "support/random.hpp"

namespace parlearn::detail {

Factors random_start(const Csr& events, const ImplicitAlsOptions& options, Run& run) {
  constexpr double kDeviation = 0.03;
  return random_factors(events, options.n_factors, kDeviation, options.random_state, run);
}

void scale_new_rows(const Csr& events, Span<const std::uint8_t> is_warm, float scale, MatrixView<float> factors,
                    Run& run) {
  run.for_ranges(factors.rows(), grain_for(factors.stride()),
                 [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
                   for (std::int64_t index = begin; index < end; ++index) {
                     float* row = factors.row(index);
                     if (events.row_size(index) == 0) {
                       std::fill_n(row, factors.cols(), 0.0F);
                     } else if (is_warm.empty() || is_warm[index] == 0) {
                       std::transform(row, row + factors.cols(), row, [=](float value) { return scale * value; });
                     }
                   }
                 });
}

void perturb_zero_components(MatrixView<float> users, MatrixView<float> items, std::uint64_t seed, Run& run) {
  const std::int64_t size = items.cols();
  const std::vector<double> squares =
      to_eigenbasis(items, users, total_gram_matrix(items, run), std::vector<double>(size, 1), run);
  const double mean = std::accumulate(squares.begin(), squares.end(), 0.0) / static_cast<double>(size);
  // A component counts as zero if its eigenvalue is below 1% of the mean. The noise is uniform, and scaled so that a
  // column's expected squared norm is that threshold.
  const double threshold = 0.01 * std::max(mean, 0.01);
  for (const MatrixView<float>* side : {&users, &items}) {
    const RankRanges rows = run.ranks().ranges(side->rows());
    const std::int64_t first = rows.begin(run.ranks().rank());
    const double half_range = std::sqrt(3 * threshold / static_cast<double>(rows.total()));
    run.for_ranges(side->rows(), grain_for(side->stride()), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t row = begin; row < end; ++row) {
        Random random(seed, Stream::kReinitialization, (2 * (first + row)) + (side == &items ? 1 : 0));
        for (std::int64_t col = 0; col < size; ++col) {
          if (squares[col] < threshold)
            side->row(row)[col] += static_cast<float>(half_range * ((2 * random.uniform()) - 1));
        }
      }
    });
  }
}

}  // namespace parlearn::detail
