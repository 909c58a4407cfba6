#pragma once
#include "parlearn/bilinear_ranker.hpp"
#include "parlearn/linear_ranker.hpp"
#include "recommenders/feature_rankers/penalized_fit.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

template <>
struct OptionFields<LinearRankerOptions> {
  using Options = LinearRankerOptions;
  static constexpr const char* kKind = "linear_ranker";

  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("regularization", &Options::regularization);
    visit("max_iter", &Options::max_iter);
    visit("tol", &Options::tol);
    visit("random_state", &Options::random_state);
  }

  static void check_resolved(const Options& options);
};

template <>
struct OptionFields<BilinearRankerOptions> {
  using Options = BilinearRankerOptions;
  static constexpr const char* kKind = "bilinear_ranker";

  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("regularization", &Options::regularization);
    visit("confidence", &Options::confidence);
    visit("n_rivals", &Options::n_rivals);
    visit("max_iter", &Options::max_iter);
    visit("tol", &Options::tol);
    visit("random_state", &Options::random_state);
  }

  static void check_resolved(const Options& options);
};

template <class Options>
PenaltySettings penalty_settings(const Options& options) {
  return {options.regularization, options.max_iter, options.tol};
}

}  // namespace parlearn::detail
