#include "recommenders/implicit_feedback/factors.hpp"

#include <algorithm>
#include <cmath>

#include "ranks/ranks.hpp"
#include "support/random.hpp"

namespace parlearn::detail {
namespace {

Matrix random_rows(std::int64_t rows, std::int64_t cols, double deviation, std::uint64_t seed, std::int64_t first_key,
                   Run& run) {
  Matrix matrix(rows, cols);
  const double half_range = std::sqrt(3.0) * deviation;
  run.for_ranges(rows, row_grain(matrix), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t row = begin; row < end; ++row) {
      Random random(seed, Stream::kStart, (2 * row) + first_key);
      std::generate_n(matrix.row(row), cols,
                      [&] { return static_cast<float>(half_range * ((2 * random.uniform()) - 1)); });
    }
  });
  return matrix;
}

Matrix copy_rows(const Matrix& from, Run& run) {
  Matrix to(from.rows(), from.cols());
  run.for_ranges(from.rows(), row_grain(from), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::copy(from.row(begin), from.row(end), to.row(begin));
  });
  return to;
}

}  // namespace

Factors random_factors(const Csr& events, std::int64_t n_factors, double deviation, std::uint64_t seed, Run& run) {
  return {random_rows(events.rows, n_factors, deviation, seed, 2 * run.ranks().exclusive_scan(events.rows), run),
          random_rows(events.cols, n_factors, deviation, seed, 1, run)};
}

Factors copy_factors(const Factors& factors, Run& run) {
  return {copy_rows(factors.users, run), copy_rows(factors.items, run)};
}

}  // namespace parlearn::detail
