#pragma once
// One binary problem and its dual, for the solvers that use both.
//   P(w) = |w|^2 / 2 + sum_i c_i loss(y_i w.x_i)
//   D(a) = sum_i c_i g(y_i a_i / c_i) - |X'a|^2 / 2, where g(b) = min_u loss(u) + b u.
// P >= D everywhere, and at the optimum they meet and w = X'a. The last weight is that of a constant feature.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "core/run.hpp"
#include "linalg/data_matrix.hpp"

namespace parlearn::detail {

enum class MarginLoss : std::uint8_t { kHinge, kSquaredHinge, kLogistic };

inline double loss_at(MarginLoss loss, double margin) {
  if (loss == MarginLoss::kLogistic) return std::max(0.0, -margin) + std::log1p(std::exp(-std::abs(margin)));
  const double shortfall = std::max(0.0, 1 - margin);
  return loss == MarginLoss::kHinge ? shortfall : shortfall * shortfall;
}

/// g(b), for b from 0 to 1; for the squared hinge, from 0 up.
inline double dual_loss_at(MarginLoss loss, double b) {
  if (loss == MarginLoss::kHinge) return b;
  if (loss == MarginLoss::kSquaredHinge) return b - (b * b / 4);
  return b <= 0 || b >= 1 ? 0 : (-b * std::log(b)) - ((1 - b) * std::log1p(-b));
}

struct MarginProblem {
  DataMatrix rows;
  double constant = 0;  ///< The value of the last feature; 0 for no intercept.
  MarginLoss loss = MarginLoss::kHinge;
  std::vector<double> signed_costs;  ///< y_i c_i.

  [[nodiscard]] std::int64_t n_rows() const { return rows.rows(); }
  [[nodiscard]] std::int64_t n_weights() const { return rows.cols() + 1; }
  [[nodiscard]] double label(std::int64_t row) const { return std::copysign(1.0, signed_costs[row]); }
  [[nodiscard]] double cost(std::int64_t row) const { return std::abs(signed_costs[row]); }

  /// c_i loss(y_i score), and c_i g(|a| / c_i).
  [[nodiscard]] double loss_of(std::int64_t row, double score) const {
    return cost(row) * loss_at(loss, label(row) * score);
  }
  [[nodiscard]] double dual_loss_of(std::int64_t row, double dual) const {
    return cost(row) > 0 ? cost(row) * dual_loss_at(loss, std::abs(dual) / cost(row)) : 0;
  }

  /// scores = X weights, and sums = X' duals, over this rank's rows. Both size their result.
  void score(const std::vector<double>& weights, std::vector<double>& scores, Run& run) const;
  void combine(const std::vector<double>& duals, std::vector<double>& sums, Run& run) const;
  /// sum_i c_i x_ij^2 for each weight, likewise.
  [[nodiscard]] std::vector<double> column_squares(Run& run) const;
  [[nodiscard]] MarginProblem subset(const std::vector<std::int32_t>& chosen) const;
};

/// The history's name for one of `count` problems.
inline std::string stage_of_problem(std::int64_t problem, std::int64_t count) {
  return count == 1 ? "fit" : "class " + std::to_string(problem);
}

inline constexpr std::int64_t kElementsPerTask = 8192;

/// Calls visit(index) for each index below `count`.
template <class Visit>
void for_elements(std::int64_t count, Run& run, const Visit& visit) {
  run.for_ranges(count, kElementsPerTask, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    for (std::int64_t index = begin; index < end; ++index) visit(index);
  });
}

/// Adds up both of the numbers that terms(index) gives, with the same bits on any number of threads.
template <class Terms>
std::array<double, 2> sum_pairs(std::int64_t count, Run& run, const Terms& terms) {
  std::vector<std::array<double, 2>> parts((count / kElementsPerTask) + 1);
  run.for_ranges(count, kElementsPerTask, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    std::array<double, 2> sums{};
    for (std::int64_t index = begin; index < end; ++index) {
      const std::array<double, 2> pair = terms(index);
      sums = {sums[0] + pair[0], sums[1] + pair[1]};
    }
    parts[begin / kElementsPerTask] = sums;
  });
  std::array<double, 2> total{};
  for (const auto& part : parts) total = {total[0] + part[0], total[1] + part[1]};
  return total;
}

template <class Term>
double sum_elements(std::int64_t count, Run& run, const Term& term) {
  return sum_pairs(count, run, [&](std::int64_t index) { return std::array<double, 2>{term(index), 0}; })[0];
}

double dot_elements(const std::vector<double>& left, const std::vector<double>& right, Run& run);

/// to += scale * from.
void add_elements(double scale, const std::vector<double>& from, std::vector<double>& to, Run& run);

}  // namespace parlearn::detail
