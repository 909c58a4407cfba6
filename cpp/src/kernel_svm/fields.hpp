#pragma once
#include "kernels/kernel_svm_api.hpp"
#include "parlearn/kernel_svm.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

namespace kernel_svm {

/// Each throws std::invalid_argument, naming the option that is out of range.
void check_options(const SVCOptions& options);
void check_options(const SVROptions& options);

/// Throws std::invalid_argument unless the kernel has a known name, and gamma is set.
kernels::KernelFunction kernel_function(const KernelSVMOptions& options);

kernels::KernelKind kernel_kind(const KernelSVMOptions& options);

template <class Options>
struct SharedFields {
  template <class Visit>
  static void for_each_shared(const Visit& visit) {
    visit("kernel", &Options::kernel);
    visit("degree", &Options::degree);
    visit("gamma", &Options::gamma);
    visit("coef0", &Options::coef0);
    visit("tol", &Options::tol);
    visit("C", &Options::C);
    visit("shrinking", &Options::shrinking);
    visit("cache_size", &Options::cache_size);
    visit("max_iter", &Options::max_iter);
  }

  static void check_resolved(const Options& options) {
    check_options(options);
    kernel_function(options);
  }
};

}  // namespace kernel_svm

template <>
struct OptionFields<SVCOptions> : kernel_svm::SharedFields<SVCOptions> {
  static constexpr const char* kKind = "svc";

  template <class Visit>
  static void for_each(const Visit& visit) {
    for_each_shared(visit);
    visit("probability", &SVCOptions::probability);
    visit("decision_function_shape", &SVCOptions::decision_function_shape);
    visit("break_ties", &SVCOptions::break_ties);
    visit("random_state", &SVCOptions::random_state);
  }
};

template <>
struct OptionFields<SVROptions> : kernel_svm::SharedFields<SVROptions> {
  static constexpr const char* kKind = "svr";

  template <class Visit>
  static void for_each(const Visit& visit) {
    for_each_shared(visit);
    visit("epsilon", &SVROptions::epsilon);
  }
};

}  // namespace parlearn::detail
