// Laplace's approximation to the evidence for k components, with d variances l, their tail's mean v, n rows and
// m = d k - k (k + 1) / 2, is the product of:
//   the prior of the directions, 2^-k prod_{i <= k} Gamma((d - i + 1) / 2) pi^(-(d - i + 1) / 2);
//   the likelihood, (prod_{i <= k} l_i)^(-n / 2) v^(-n (d - k) / 2);
//   (2 pi)^((m + k) / 2) n^(-k / 2) |A|^(-1 / 2), where |A| = prod_{i <= k, j > i} n (l_i - l_j) (1 / h_j - 1 / h_i),
//   and h is l with v in its tail.
// Most of it grows by one term as k does, so that all k together take O(d^2).
#include "decomposition/minka.hpp"

#include <algorithm>
#include <cmath>

namespace parlearn::detail {

std::int64_t likeliest_dimension(const std::vector<double>& squares, std::int64_t n_rows) {
  constexpr double kPi = 3.141592653589793;
  constexpr double kLeast = 1e-22;  // relative, as is every value here: the choice does not depend on the units
  const auto size = static_cast<std::int64_t>(squares.size());
  const auto n = static_cast<double>(n_rows);
  std::vector<double> values(size);
  std::vector<double> tails(size + 1);
  for (std::int64_t at = size - 1; at >= 0; --at) {
    values[at] = std::max(0.0, squares[at] / squares[0]);
    tails[at] = tails[at + 1] + values[at];
  }
  const auto log_gap = [](double high, double low) { return std::log(std::max(high - low, 1e-16 * high)); };

  std::int64_t best = 1;
  double most = -HUGE_VAL;
  double settled = 0;
  for (std::int64_t k = 1; k < size && values[k - 1] > kLeast; ++k) {
    const double newest = values[k - 1];
    const auto left = static_cast<double>(size - k);
    settled += std::lgamma((left + 1) / 2) - (std::log(kPi) * (left + 1) / 2) - std::log(2.0);
    settled += ((left + 1) * (std::log(2 * kPi) - std::log(n)) / 2) - (n * std::log(newest) / 2);
    for (std::int64_t later = k; later < size; ++later) settled -= log_gap(newest, values[later]) / 2;
    for (std::int64_t earlier = 0; earlier < k - 1; ++earlier) settled -= log_gap(1 / newest, 1 / values[earlier]) / 2;

    const double noise = std::max(kLeast, tails[k] / left);
    double evidence = settled - (n * left * std::log(noise) / 2);
    for (std::int64_t kept = 0; kept < k; ++kept) evidence -= left * log_gap(1 / noise, 1 / values[kept]) / 2;
    if (evidence > most) {
      most = evidence;
      best = k;
    }
  }
  return best;
}

}  // namespace parlearn::detail
