#pragma once
#include <cmath>
#include <cstdint>
#include <limits>

#include "ranks/ranks.hpp"

namespace parlearn::detail {

/// Which users a figure is about.
enum class UserGroup : std::uint8_t { kAll, kKnown, kCold };

inline bool is_in(UserGroup group, bool is_cold) {
  return group == UserGroup::kAll || is_cold == (group == UserGroup::kCold);
}

/// The sum of one user's observations, and their number. A user with none is left out.
struct UserTotal {
  double sum = 0;
  double count = 0;
};

struct Estimate {
  double mean = std::numeric_limits<double>::quiet_NaN();
  double standard_error = std::numeric_limits<double>::quiet_NaN();
};

/// Collective: the mean m of all observations, and its standard error clustered by user. For n users that is
/// sqrt(n / (n - 1) * sum_u (sum_u - m count_u)^2) / sum_u count_u, or with one observation each the usual s / sqrt(n).
template <class TotalOf>
Estimate mean_over_users(std::int64_t n_users, const TotalOf& total_of, Ranks& ranks) {
  UserTotal all;
  double n = 0;
  for (std::int64_t user = 0; user < n_users; ++user) {
    const UserTotal total = total_of(user);
    all = {all.sum + total.sum, all.count + total.count};
    n += total.count > 0 ? 1 : 0;
  }
  all = {ranks.sum(all.sum), ranks.sum(all.count)};
  n = ranks.sum(n);
  Estimate estimate;
  if (n > 0) estimate.mean = all.sum / all.count;
  if (n < 2) return estimate;
  double squares = 0;
  for (std::int64_t user = 0; user < n_users; ++user) {
    const UserTotal total = total_of(user);
    const double residual = total.sum - (estimate.mean * total.count);
    squares += residual * residual;
  }
  estimate.standard_error = std::sqrt(ranks.sum(squares) * n / (n - 1)) / all.count;
  return estimate;
}

/// The square root of a mean, with its standard error by the delta method.
inline Estimate sqrt_estimate(const Estimate& square) {
  const double root = std::sqrt(square.mean);
  return {root, root > 0 ? square.standard_error / (2 * root) : square.standard_error};
}

}  // namespace parlearn::detail
