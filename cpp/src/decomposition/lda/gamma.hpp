#pragma once
// Log-gamma and digamma for x > 0, by their recurrences and Stirling's series, to about 1e-11. std::lgamma writes a
// global variable, so threads may not share it.
#include <cmath>

namespace parlearn::detail::lda {

inline constexpr double kStirlingFrom = 8;

inline double log_gamma(double x) {
  double product = 1;
  while (x < kStirlingFrom) product *= x++;
  const double square = 1 / (x * x);
  const double series = (1.0 / 12) - (square * ((1.0 / 360) - (square * ((1.0 / 1260) - (square / 1680)))));
  return ((x - 0.5) * std::log(x)) - x + 0.9189385332046727 + (series / x) - std::log(product);
}

inline double digamma(double x) {
  double steps = 0;
  while (x < kStirlingFrom) steps += 1 / x++;
  const double square = 1 / (x * x);
  const double series = (1.0 / 12) - (square * ((1.0 / 120) - (square * ((1.0 / 252) - (square / 240)))));
  return std::log(x) - (0.5 / x) - (square * series) - steps;
}

}  // namespace parlearn::detail::lda
