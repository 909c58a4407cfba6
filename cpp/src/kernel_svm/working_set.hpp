#pragma once
#include <cstdint>
#include <vector>

#include "kernels/kernel_svm_api.hpp"
#include "support/random.hpp"

namespace parlearn::detail::kernel_svm {

/// The largest gain of raising a variable, and the least loss of lowering one. At the optimum, top <= bottom.
struct SlopeRange {
  double top;
  double bottom;

  [[nodiscard]] double violation() const { return top - bottom; }
};

SlopeRange slope_range(const kernels::SmoVariables& variables);

inline bool is_free(const kernels::SmoVariables& variables, std::int64_t at) {
  return variables.coef[at] != 0 && variables.coef[at] > variables.lower[at] &&
         variables.coef[at] < variables.upper[at];
}

/// The worst violators, a sample of the others, and the first free variables of `previous`. The first two grow with the
/// number of support vectors, and the last with the number of variables that the last round changed.
std::vector<std::int32_t> choose_working_set(const kernels::SmoVariables& variables, SlopeRange range,
                                             const std::vector<std::int32_t>& previous, std::int64_t n_support,
                                             std::int64_t n_changed, Random& random);

}  // namespace parlearn::detail::kernel_svm
