#include "linalg/signs.hpp"

#include <cmath>
#include <cstdint>
#include <vector>

namespace parlearn::detail {

void make_largest_entries_positive(MatrixView<double> vectors, double tie, Run& run) {
  const std::int64_t cols = vectors.cols();
  const std::int64_t grain = 64 + grain_for(cols + 1);
  const auto keep_larger = [=](const double* entries, double* held) {
    for (std::int64_t col = 0; col < cols; ++col) {
      held[col] = std::abs(entries[col]) > std::abs(held[col]) * (1 + tie) ? entries[col] : held[col];
    }
  };
  const std::int64_t n_ranges = (vectors.rows() + grain - 1) / grain;
  std::vector<double> largest(n_ranges * cols);
  run.for_ranges(vectors.rows(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    double* own = largest.data() + (begin / grain * cols);
    for (std::int64_t row = begin; row < end; ++row) keep_larger(vectors.row(row), own);
  });
  std::vector<double> signs(cols);
  for (std::int64_t range = 0; range < n_ranges; ++range) keep_larger(largest.data() + (range * cols), signs.data());
  for (double& sign : signs) sign = sign < 0 ? -1 : 1;
  run.for_ranges(vectors.rows(), grain, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t col = 0; col < cols; ++col) vectors(row, col) *= signs[col];
    }
  });
}

}  // namespace parlearn::detail
