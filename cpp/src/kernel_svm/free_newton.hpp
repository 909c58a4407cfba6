#pragma once
#include <cstdint>

#include "kernels/kernel_svm_api.hpp"

namespace parlearn::detail::kernel_svm {

struct NewtonWork {
  std::int64_t n_steps = 0;
  double cycles = 0;  ///< Estimated.
};

/// Takes Newton steps on the free variables, fixing each that meets a bound, until the rest are optimal. Where the
/// kernel is ill-conditioned, that does the work of millions of steps on two variables. Every step raises the
/// objective. It does nothing if its factorisation would take more than `budget` cycles.
NewtonWork optimize_free_variables(const kernels::SmoProblem& problem, double budget);

}  // namespace parlearn::detail::kernel_svm
