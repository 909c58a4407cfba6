#pragma once
#include "parlearn/ridge_cv.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

namespace least_squares {
// The names of findings.
inline constexpr const char* kSingularValues = "singular_values";
inline constexpr const char* kRank = "rank";
inline constexpr const char* kAlpha = "alpha";
inline constexpr const char* kBestScore = "best_score";
inline constexpr const char* kAlphas = "alphas";
inline constexpr const char* kCvResults = "cv_results";
}  // namespace least_squares

template <>
struct OptionFields<LinearRegressionOptions> {
  using Options = LinearRegressionOptions;
  static constexpr const char* kKind = "linear_regression";

  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("fit_intercept", &Options::fit_intercept);
    visit("positive", &Options::positive);
    visit("tol", &Options::tol);
  }

  static void check_resolved(const Options& options);
};

/// target_alphas is no scalar, so files and bindings see to it apart.
template <>
struct OptionFields<RidgeOptions> {
  using Options = RidgeOptions;
  static constexpr const char* kKind = "ridge";

  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("alpha", &Options::alpha);
    visit("fit_intercept", &Options::fit_intercept);
    visit("positive", &Options::positive);
    visit("solver", &Options::solver);
    visit("max_iter", &Options::max_iter);
    visit("tol", &Options::tol);
  }

  static void check_resolved(const Options& options);
};

template <>
struct OptionFields<RidgeClassifierOptions> : OptionFields<RidgeOptions> {
  static constexpr const char* kKind = "ridge_classifier";
};

template <>
struct OptionFields<RidgeCVOptions> {
  using Options = RidgeCVOptions;
  static constexpr const char* kKind = "ridge_cv";

  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("fit_intercept", &Options::fit_intercept);
    visit("alpha_per_target", &Options::alpha_per_target);
    visit("store_cv_results", &Options::store_cv_results);
  }

  static void check_resolved(const Options& /*options*/) {}
};

template <>
struct OptionFields<RidgeClassifierCVOptions> : OptionFields<RidgeCVOptions> {
  static constexpr const char* kKind = "ridge_classifier_cv";
};

}  // namespace parlearn::detail
