#pragma once
#include "parlearn/linear_svc.hpp"
#include "ranks/transport.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

template <>
struct OptionFields<LinearSVCOptions> {
  using Options = LinearSVCOptions;
  static constexpr const char* kKind = "linear_svc";

  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("penalty", &Options::penalty);
    visit("loss", &Options::loss);
    visit("tol", &Options::tol);
    visit("C", &Options::C);
    visit("fit_intercept", &Options::fit_intercept);
    visit("intercept_scaling", &Options::intercept_scaling);
    visit("random_state", &Options::random_state);
    visit("max_iter", &Options::max_iter);
    visit("solver", &Options::solver);
  }

  static void check_resolved(const Options& options);
};

/// fit_linear_svc on this rank's part of the rows. A null transport stands for a single process.
LinearSVC fit_linear_svc_part(Transport* transport, const FeatureMatrix& features, Span<const std::int64_t> labels,
                              const LinearSVCOptions& options, const RunContext& context,
                              const LinearClassifierExtras& extras);

}  // namespace parlearn::detail
