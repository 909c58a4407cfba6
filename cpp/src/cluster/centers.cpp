#include "cluster/centers.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "core/memory.hpp"
#include "kernels/centers_api.hpp"
#include "kernels/dispatch.hpp"
#include "support/value_limits.hpp"

namespace parlearn::detail {

double squared_distance(const double* left, const double* right, std::int64_t cols) {
  const std::int32_t label = 0;
  double squares = 0;
  kernels::active().centers->squares_to_centers({nullptr, left, cols, cols, false}, {nullptr, 0, 1}, &label, right,
                                                &squares);
  return squares;
}

double project_center(CenterMetric metric, double* center, std::int64_t cols) {
  if (metric == CenterMetric::kKl) {
    for (std::int64_t col = 0; col < cols; ++col) center[col] = std::max(center[col], kKlFloor);
  }
  if (metric != CenterMetric::kCosine) return 1;
  double squares = 0;
#pragma omp simd simdlen(8) reduction(+ : squares)
  for (std::int64_t col = 0; col < cols; ++col) squares += center[col] * center[col];
  const double length = std::sqrt(squares);
  // Projecting a centre again must not move it.
  if (length == 0 || std::abs(length - 1) < 1e-14) return length;
  for (std::int64_t col = 0; col < cols; ++col) center[col] /= length;
  return length;
}

Centers::Centers(std::int64_t count, std::int64_t n_features) : cols(n_features) {
  require_memory(static_cast<double>(count) * static_cast<double>(cols) * sizeof(double), "the cluster centers");
  values.resize(count * cols);
  active.assign(count, 1);
}

Centers::Centers(MatrixView<const double> given) : Centers(given.rows(), given.cols()) {
  for (std::int64_t slot = 0; slot < slots(); ++slot) std::copy_n(given.row(slot), cols, row(slot));
}

std::vector<std::int32_t> Centers::active_slots() const {
  std::vector<std::int32_t> found;
  for (std::int32_t slot = 0; slot < slots(); ++slot) {
    if (active[slot] != 0) found.push_back(slot);
  }
  return found;
}

void Centers::add_spare_slots(std::int64_t count) {
  const std::int64_t before = slots();
  values.reserve((before + count) * cols);
  values.resize((before + count) * cols);
  active.resize(before + count, 0);
  for (std::int64_t slot = before; slot < slots(); ++slot) std::copy_n(row(0), cols, row(slot));
}

std::vector<std::int32_t> Centers::compact() {
  std::vector<std::int32_t> numbers(slots());
  std::int32_t next = 0;
  for (const std::int32_t slot : active_slots()) {
    if (slot != next) std::copy_n(row(slot), cols, row(next));
    numbers[slot] = next++;
  }
  values.resize(next * cols);
  active.assign(next, 1);
  return numbers;
}

Centers checked_centers(MatrixView<const double> given, std::int64_t count, std::int64_t cols, CenterMetric metric,
                        const std::string& name) {
  const auto shape = [](std::int64_t rows, std::int64_t width) {
    return "(" + std::to_string(rows) + ", " + std::to_string(width) + ")";
  };
  if (given.rows() != count || given.cols() != cols) {
    throw std::invalid_argument(name + " has shape " + shape(given.rows(), given.cols()) +
                                ", but the numbers of clusters and features are " + shape(count, cols));
  }
  Centers centers(given);
  for (std::int64_t slot = 0; slot < count; ++slot) {
    const auto refuse = [&](const char* fault) {
      throw std::invalid_argument(name + " has " + fault + " in row " + std::to_string(slot) + " (counting from 0)");
    };
    double* center = centers.row(slot);
    // A mean of the largest values can round a little beyond them.
    if (!std::all_of(center, center + cols, [](double value) { return std::abs(value) <= 2 * kMaxValue; })) {
      refuse("a value that is not finite, or is beyond +-1e30,");
    }
    const double least = *std::min_element(center, center + cols);
    if (metric == CenterMetric::kKl && least < 0) refuse("a negative value, which metric 'kl' cannot take,");
    if (metric == CenterMetric::kItakuraSaito && least < kItakuraSaitoFloor / 2) {
      refuse("a value that is not positive, which metric 'itakura_saito' cannot take,");
    }
    if (project_center(metric, center, cols) == 0) refuse("only zeros, which give metric 'cosine' no direction,");
  }
  return centers;
}

}  // namespace parlearn::detail
