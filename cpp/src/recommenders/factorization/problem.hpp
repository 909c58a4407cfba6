#pragma once
// What every solver works on. Ratings are scaled to a root mean square of 1, so that steps, starts and tolerances
// mean the same on any data. Factors are then in units of sqrt(scale), and biases in units of scale.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/dense.hpp"
#include "core/memory.hpp"
#include "core/run.hpp"
#include "events/csr.hpp"
#include "kernels/factorization_api.hpp"
#include "recommenders/factorization/baseline.hpp"

namespace parlearn::detail {

/// weight * n^exponent, for a row with n entries.
struct Penalty {
  double weight = 0;
  double exponent = 1;

  [[nodiscard]] float at(std::int64_t count) const {
    constexpr double kMaxPenalty = 1e9;  // already forces a zero, and its cube is finite in float32
    return static_cast<float>(std::min(kMaxPenalty, weight * std::pow(static_cast<double>(count), exponent)));
  }
};

struct Objective {
  Penalty factor_penalty;
  Penalty bias_penalty;
  bool biases = true;
  bool nonnegative = false;

  [[nodiscard]] kernels::RowPenalty at(std::int64_t count) const {
    return {factor_penalty.at(count), bias_penalty.at(count), biases};
  }
};

/// A rank has its own users, and all the items.
struct Problem {
  /// `mean` is that of the stored values, and `scale` their root mean square.
  Problem(Csr&& by_user, double mean, float scale, Run& run);

  Csr ratings;
  std::int64_t n_ratings;  ///< On all ranks, as item_counts are.
  float to_unit;           ///< A stored value times this is the target.
  double center;           ///< The mean: what is predicted, besides any bias, for a row with no entry.
  Buffer<std::int32_t> user_counts;
  Buffer<std::int32_t> item_counts;
  Baseline baseline;  ///< In the stored values' units.
};

struct Side {
  Side(std::int32_t rows, std::int64_t n_factors) : factors(rows, n_factors), biases(rows) {}

  /// Rows in a task that touches each factor once.
  [[nodiscard]] std::int64_t row_grain() const { return std::max<std::int64_t>(1, (1 << 16) / factors.stride()); }

  Matrix factors;
  Buffer<float> biases;
};

struct Parameters {
  /// All zero.
  Parameters(const Problem& problem, std::int64_t n_factors)
      : users(problem.ratings.rows, n_factors), items(problem.ratings.cols, n_factors) {}

  Side users;
  Side items;
};

void copy_parameters(const Parameters& from, Parameters& to, Run& run);

/// The least squares of one row of `ratings` against the fixed side.
inline kernels::RowProblem row_problem(const Csr& ratings, std::int32_t row, float to_unit, const Matrix& factors,
                                       const Buffer<float>& biases) {
  const std::int64_t begin = ratings.offsets[row];
  return {ratings.indices.data() + begin,
          ratings.values.data() + begin,
          ratings.row_size(row),
          to_unit,
          factors.row(0),
          biases.data(),
          factors.stride()};
}

/// What a row costs beside its entries, in entries.
inline constexpr std::int64_t kRowSolveCost = 4;

/// Cuts rows into tasks of a fraction of a millisecond, for work in proportion to entries times stride.
std::vector<std::int32_t> row_tasks(const Csr& ratings, std::int64_t stride);

}  // namespace parlearn::detail
