#pragma once
// The options of the lasso and its relatives: their fields, their checks, and what they mean to Descent.
#include <type_traits>

#include "linear/lasso/descent.hpp"
#include "parlearn/lasso.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

/// Each throws std::invalid_argument, naming the option.
void check_lasso_options(const LassoOptions& options);
void check_lasso_options(const ElasticNetOptions& options);
void check_lasso_options(const LassoPathOptions& options);
void check_lasso_options(const LassoCVOptions& options);
void check_lasso_options(const ElasticNetCVOptions& options);

DescentLimits limits_of(const CoordinateDescentOptions& options);
/// Descent's objective is the public one times the rows' total weight.
ElasticPenalty penalty_of(double alpha, double l1_ratio, bool positive, const Design& design);

inline constexpr const char* kCoordinateDescent = "coordinate_descent";

template <class Options>
struct LassoFields {
  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("max_iter", &Options::max_iter);
    visit("tol", &Options::tol);
    visit("positive", &Options::positive);
    visit("selection", &Options::selection);
    visit("random_state", &Options::random_state);
    if constexpr (std::is_base_of_v<LassoPathOptions, Options>) {
      visit("n_alphas", &Options::n_alphas);
      visit("eps", &Options::eps);
    } else {
      visit("alpha", &Options::alpha);
    }
    if constexpr (!std::is_same_v<Options, LassoPathOptions>) visit("fit_intercept", &Options::fit_intercept);
    if constexpr (std::is_base_of_v<LassoCVOptions, Options>) visit("cv", &Options::cv);
    if constexpr (std::is_same_v<Options, ElasticNetOptions> || std::is_same_v<Options, ElasticNetCVOptions>) {
      visit("l1_ratio", &Options::l1_ratio);
    }
  }
  static void check_resolved(const Options& options) { check_lasso_options(options); }
};

template <>
struct OptionFields<LassoOptions> : LassoFields<LassoOptions> {
  static constexpr const char* kKind = "lasso";
};

template <>
struct OptionFields<ElasticNetOptions> : LassoFields<ElasticNetOptions> {
  static constexpr const char* kKind = "elastic_net";
};

template <>
struct OptionFields<LassoPathOptions> : LassoFields<LassoPathOptions> {};

template <>
struct OptionFields<LassoCVOptions> : LassoFields<LassoCVOptions> {
  static constexpr const char* kKind = "lasso_cv";
};

template <>
struct OptionFields<ElasticNetCVOptions> : LassoFields<ElasticNetCVOptions> {
  static constexpr const char* kKind = "elastic_net_cv";
};

}  // namespace parlearn::detail
