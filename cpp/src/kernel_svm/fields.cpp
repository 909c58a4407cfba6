#include "kernel_svm/fields.hpp"

#include <cmath>

#include "support/message.hpp"
#include "support/option_checks.hpp"

namespace parlearn::detail::kernel_svm {
namespace {

constexpr std::array<Choice<kernels::KernelKind>, 5> kKernelNames{{{"linear", kernels::KernelKind::kLinear},
                                                                   {"poly", kernels::KernelKind::kPolynomial},
                                                                   {"rbf", kernels::KernelKind::kRbf},
                                                                   {"sigmoid", kernels::KernelKind::kSigmoid},
                                                                   {"precomputed", kernels::KernelKind::kPrecomputed}}};
constexpr std::array<Choice<bool>, 2> kDecisionShapes{{{"ovr", true}, {"ovo", false}}};

void check_shared_options(const KernelSVMOptions& options) {
  kernel_kind(options);
  check_nonnegative("degree", options.degree);
  check_nonnegative("gamma", options.gamma);
  if (!std::isfinite(options.coef0)) throw OptionError(option("coef0") + " must be finite");
  check_positive("tol", options.tol);
  if (!(options.C > 0)) check_positive("C", options.C);
  check_positive("cache_size", options.cache_size);
  if (options.max_iter < -1) throw OptionError(option("max_iter") + " must be at least 0, or -1 for no limit");
}

}  // namespace

void check_options(const SVCOptions& options) {
  check_shared_options(options);
  choose("decision_function_shape", kDecisionShapes, options.decision_function_shape);
}

void check_options(const SVROptions& options) {
  check_shared_options(options);
  check_nonnegative("epsilon", options.epsilon);
}

kernels::KernelKind kernel_kind(const KernelSVMOptions& options) {
  return choose("kernel", kKernelNames, options.kernel);
}

kernels::KernelFunction kernel_function(const KernelSVMOptions& options) {
  if (!options.gamma) throw OptionError(option("gamma") + " is not set");
  return {kernel_kind(options), *options.gamma, options.coef0, options.degree};
}

}  // namespace parlearn::detail::kernel_svm
