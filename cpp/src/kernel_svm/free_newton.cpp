#include "kernel_svm/free_newton.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "core/dense.hpp"
#include "kernel_svm/panel.hpp"
#include "kernel_svm/working_set.hpp"

namespace parlearn::detail::kernel_svm {
namespace {

// An upper triangular R with R'R = K + ridge diag(K) over some variables, from which any can be removed.
class ShrinkingCholesky {
 public:
  // False if the matrix is not positive definite.
  bool factorize(const kernels::SmoProblem& problem, const std::vector<std::int32_t>& places, double ridge) {
    size_ = static_cast<std::int64_t>(places.size());
    const std::int64_t stride = padded(size_);
    values_.assign(size_ * stride, 0);
    rows_.resize(size_);
    std::vector<double> weights(size_);
    for (std::int64_t at = 0; at < size_; ++at) {
      double* row = rows_[at] = values_.data() + (at * stride);
      const double* kernel = problem.kernel + (places[at] * problem.stride);
      for (std::int64_t col = at; col < size_; ++col) row[col] = kernel[places[col]];
      row[at] += (ridge * row[at]) + problem.min_curvature;
      for (std::int64_t above = 0; above < at; ++above) weights[above] = -rows_[above][at];
      tile_kernels<double>().add_rows(rows_.data(), weights.data(), at, at / 8 * 8, stride, row);
      if (!(row[at] > 0)) return false;
      const double scale = 1 / std::sqrt(row[at]);
      std::fill_n(row, at, 0.0);
      for (std::int64_t col = at; col < size_; ++col) row[col] *= scale;
    }
    return true;
  }

  void solve(double* vector) const {
    for (std::int64_t at = 0; at < size_; ++at) {
      const double* row = rows_[at];
      const double value = vector[at] /= row[at];
      for (std::int64_t col = at + 1; col < size_; ++col) vector[col] -= value * row[col];
    }
    for (std::int64_t at = size_ - 1; at >= 0; --at) {
      const double* row = rows_[at];
      double known = 0;
#pragma omp simd reduction(+ : known)
      for (std::int64_t col = at + 1; col < size_; ++col) known += row[col] * vector[col];
      vector[at] = (vector[at] - known) / row[at];
    }
  }

  // Drops a column, and restores the triangle by Givens rotations.
  void remove(std::int64_t place) {
    for (std::int64_t at = 0; at < size_; ++at) {
      const std::int64_t from = std::max(at, place + 1);
      std::copy(rows_[at] + from, rows_[at] + size_, rows_[at] + from - 1);
    }
    --size_;
    for (std::int64_t at = place; at < size_; ++at) {
      double* upper = rows_[at];
      double* lower = rows_[at + 1];
      const double length = std::sqrt((upper[at] * upper[at]) + (lower[at] * lower[at]));
      const double cosine = upper[at] / length;
      const double sine = lower[at] / length;
      for (std::int64_t col = at; col < size_; ++col) {
        const double rotated = (cosine * upper[col]) + (sine * lower[col]);
        lower[col] = (cosine * lower[col]) - (sine * upper[col]);
        upper[col] = rotated;
      }
    }
  }

 private:
  std::int64_t size_ = 0;
  std::vector<double> values_;
  std::vector<double*> rows_;
};

double total_of(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

void subtract_mean(std::vector<double>& values) {
  const double mean = total_of(values) / static_cast<double>(values.size());
  for (double& value : values) value -= mean;
}

// K^-1 (slopes - multiplier), with the multiplier that makes it add up to 0.
std::vector<double> newton_direction(const ShrinkingCholesky& factor, std::vector<double> slopes) {
  std::vector<double> ones(slopes.size(), 1);
  factor.solve(slopes.data());
  factor.solve(ones.data());
  const double multiplier = total_of(slopes) / total_of(ones);
  for (std::size_t at = 0; at < slopes.size(); ++at) slopes[at] -= multiplier * ones[at];
  subtract_mean(slopes);  // which is only rounding
  return slopes;
}

// Moves along the direction to its optimum or to the first bound. Returns whether a bound ended the step.
bool line_search(const kernels::SmoProblem& problem, const std::vector<std::int32_t>& places,
                 const std::vector<double>& slopes, const std::vector<double>& direction) {
  const kernels::SmoVariables& variables = problem.variables;
  const auto size = static_cast<std::int64_t>(places.size());
  std::vector<const double*> rows(size);
  for (std::int64_t at = 0; at < size; ++at) rows[at] = problem.kernel + (places[at] * problem.stride);
  std::vector<double> product(variables.size);
  tile_kernels<double>().add_rows(rows.data(), direction.data(), size, 0, variables.size, product.data());
  const auto bound_ahead = [&](std::int64_t at) {
    const double coef = variables.coef[places[at]];
    if ((coef > 0) != (direction[at] > 0)) return 0.0;
    return coef > 0 ? variables.upper[places[at]] : variables.lower[places[at]];
  };
  const auto room = [&](std::int64_t at) {
    if (direction[at] == 0) return std::numeric_limits<double>::infinity();
    return (bound_ahead(at) - variables.coef[places[at]]) / direction[at];
  };
  double slope = 0;
  double curvature = 0;
  double longest = std::numeric_limits<double>::infinity();
  for (std::int64_t at = 0; at < size; ++at) {
    slope += direction[at] * slopes[at];
    curvature += direction[at] * product[places[at]];
    longest = std::min(longest, room(at));
  }
  const double length = slope < longest * curvature ? slope / curvature : longest;
  if (!(slope > 0) || !std::isfinite(length) || !std::isfinite(curvature)) return false;
  for (std::int64_t at = 0; at < size; ++at) {
    double& coef = variables.coef[places[at]];
    coef = room(at) <= length * (1 + 0x1p-44) ? bound_ahead(at) : coef + (length * direction[at]);
    coef = std::clamp(coef, variables.lower[places[at]], variables.upper[places[at]]);
  }
  for (std::int64_t at = 0; at < variables.size; ++at) variables.gradient[at] -= length * product[at];
  return length == longest;
}

}  // namespace

NewtonWork optimize_free_variables(const kernels::SmoProblem& problem, double budget) {
  const kernels::SmoVariables& variables = problem.variables;
  std::vector<std::int32_t> places;
  for (std::int32_t at = 0; at < variables.size; ++at) {
    if (is_free(variables, at)) places.push_back(at);
  }
  const double factorization_cost = std::pow(static_cast<double>(places.size()), 3) / 20;
  NewtonWork work;
  if (places.size() < 3 || factorization_cost > budget) return work;

  // The ridge must cover the kernel's roundings, in double or else in float. A direction without curvature then runs
  // to a bound.
  ShrinkingCholesky factor;
  bool is_definite = false;
  for (const double ridge : {1e-13, 1e-9, 1e-5}) {
    work.cycles += factorization_cost;
    is_definite = factor.factorize(problem, places, ridge);
    if (is_definite) break;
  }
  constexpr double kMaxCycles = 2e8;  // so that Ctrl-C is seen soon
  while (is_definite && places.size() >= 2 && work.n_steps < problem.max_steps &&
         work.cycles < (3 * factorization_cost) + kMaxCycles) {
    std::vector<double> slopes;
    slopes.reserve(places.size());
    for (const std::int32_t place : places) slopes.push_back(variables.gradient[place] + variables.up[place]);
    subtract_mean(slopes);
    ++work.n_steps;
    work.cycles += static_cast<double>(places.size()) * ((2.0 * places.size()) + (variables.size / 4.0));
    if (!line_search(problem, places, slopes, newton_direction(factor, slopes))) break;
    for (auto at = static_cast<std::int64_t>(places.size()) - 1; at >= 0; --at) {
      if (is_free(variables, places[at])) continue;
      factor.remove(at);
      places.erase(places.begin() + at);
    }
  }
  svm_kernels().set_offsets(variables);
  return work;
}

}  // namespace parlearn::detail::kernel_svm
