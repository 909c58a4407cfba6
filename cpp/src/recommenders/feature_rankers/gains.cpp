#include "recommenders/feature_rankers/gains.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace parlearn::detail {

void grades_to_gains(std::vector<double>& values) {
  double largest = 0;
  for (const double grade : values) largest = std::max(largest, std::abs(grade));
  for (double& value : values) {
    if (value == 0) continue;
    const double size = std::abs(value);
    value = std::copysign(std::exp2(size - largest) * std::expm1(-size * std::log(2.0)), value);
  }
}

double dcg(const std::vector<double>& gains, std::int64_t k) {
  double total = 0;
  for (std::int64_t place = 0; place < std::min<std::int64_t>(k, gains.size()); ++place) {
    if (gains[place] != 0) total += gains[place] / std::log2(static_cast<double>(place + 2));
  }
  return total;
}

double ideal_dcg(std::vector<double> gains, std::int64_t k) {
  for (double& gain : gains) gain = std::abs(gain);
  std::sort(gains.begin(), gains.end(), std::greater<>());
  return dcg(gains, k);
}

void gains_to_weights(std::vector<double>& values) {
  const double ideal = ideal_dcg(values, static_cast<std::int64_t>(values.size()));
  if (ideal == 0) return;
  for (double& value : values) value /= ideal;
}

}  // namespace parlearn::detail
