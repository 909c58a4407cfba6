#pragma once
#include "parlearn/logistic_regression_cv.hpp"
#include "ranks/transport.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

template <>
struct OptionFields<LogisticRegressionOptions> {
  using Options = LogisticRegressionOptions;
  static constexpr const char* kKind = "logistic_regression";

  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("C", &Options::C);
    visit("l1_ratio", &Options::l1_ratio);
    visit("tol", &Options::tol);
    visit("fit_intercept", &Options::fit_intercept);
    visit("intercept_scaling", &Options::intercept_scaling);
    visit("solver", &Options::solver);
    visit("max_iter", &Options::max_iter);
    visit("multi_class", &Options::multi_class);
    visit("random_state", &Options::random_state);
  }

  static void check_resolved(const Options& options);
};

template <>
struct OptionFields<LogisticRegressionCVOptions> {
  using Options = LogisticRegressionCVOptions;
  static constexpr const char* kKind = "logistic_regression_cv";

  template <class Visit>
  static void for_each(const Visit& visit) {
    OptionFields<LogisticRegressionOptions>::for_each(
        [&](const char* name, auto member) { visit(name, inherited(member)); });
    visit("Cs", &Options::Cs);
    visit("cv", &Options::cv);
    visit("scoring", &Options::scoring);
    visit("refit", &Options::refit);
  }

  static void check_resolved(const Options& options);

 private:
  template <class Value>
  static Value Options::* inherited(Value LogisticRegressionOptions::* member) {
    return member;
  }
};

/// fit_logistic_regression on this rank's part of the rows. A null transport stands for a single process.
LogisticRegression fit_logistic_part(Transport* transport, const FeatureMatrix& features,
                                     Span<const std::int64_t> labels, const LogisticRegressionOptions& options,
                                     const RunContext& context, const LinearClassifierExtras& extras);

}  // namespace parlearn::detail
