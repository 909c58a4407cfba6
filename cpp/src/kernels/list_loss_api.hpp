#pragma once
#include <cstdint>

namespace parlearn::kernels {

/// The lengths of the lists below are multiples of this.
inline constexpr std::int64_t kListStep = 16;

/// The rankers on features need a loss that is smooth to many digits, so these work in double where that shows.
struct ListLossKernels {
  /// Replaces each value, from -1000 to 0, by 2 to its power, and writes that as a float too.
  void (*powers)(double* values, float* narrow, std::int64_t length);
  /// sum log2(1 + powers * factor), where no term is above `max_bits`, and that is from 1 to 1000.
  double (*sum_of_logarithms)(const double* powers, std::int64_t length, double factor, double max_bits);
  /// Adds coefficient * powers / (powers + own) to the slopes, and returns the sum of those fractions.
  double (*add_fractions)(const float* powers, std::int64_t length, float own, float coefficient, float* slopes);
  /// These two take any size.
  double (*dot)(const float* values, const double* weights, std::int64_t size);
  void (*add_scaled)(double* to, double factor, const float* from, std::int64_t size);
};

}  // namespace parlearn::kernels
