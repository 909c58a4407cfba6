#include "linear/lasso/settings.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

#include "support/option_checks.hpp"

namespace parlearn::detail {
namespace {

bool shuffles(const CoordinateDescentOptions& options) {
  constexpr std::array<Choice<bool>, 2> kSelections{{{"cyclic", false}, {"random", true}}};
  return choose("selection", kSelections, options.selection);
}

void check_shared(const CoordinateDescentOptions& options) {
  check_at_least_one("max_iter", options.max_iter);
  check_nonnegative("tol", options.tol);
  shuffles(options);
}

}  // namespace

void check_lasso_options(const LassoOptions& options) {
  check_shared(options);
  check_nonnegative("alpha", options.alpha);
}

void check_lasso_options(const ElasticNetOptions& options) {
  check_lasso_options(static_cast<const LassoOptions&>(options));
  check_fraction("l1_ratio", options.l1_ratio);
}

void check_lasso_options(const LassoPathOptions& options) {
  check_shared(options);
  check_at_least_one("n_alphas", options.n_alphas);
  check_positive("eps", options.eps);
}

void check_lasso_options(const LassoCVOptions& options) {
  check_lasso_options(static_cast<const LassoPathOptions&>(options));
  if (options.cv < 2) throw std::invalid_argument("cv must be at least 2, got " + std::to_string(options.cv));
}

void check_lasso_options(const ElasticNetCVOptions& options) {
  check_lasso_options(static_cast<const LassoCVOptions&>(options));
  check_fraction("l1_ratio", options.l1_ratio);
}

DescentLimits limits_of(const CoordinateDescentOptions& options) {
  return {options.tol, options.max_iter, shuffles(options) ? std::optional(options.random_state) : std::nullopt};
}

ElasticPenalty penalty_of(double alpha, double l1_ratio, bool positive, const Design& design) {
  constexpr double kMaxStrength = 1e250;  // holds any coefficient at 0, and overflows nothing
  const double strength = std::min(alpha * design.total_weight(), kMaxStrength);
  return {strength * l1_ratio, strength * (1 - l1_ratio), positive};
}

}  // namespace parlearn::detail
