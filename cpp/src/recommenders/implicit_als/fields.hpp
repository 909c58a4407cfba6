#pragma once
#include "parlearn/implicit_als.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

template <>
struct OptionFields<ImplicitAlsOptions> {
  using Options = ImplicitAlsOptions;
  static constexpr const char* kKind = "implicit_als";

  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("n_factors", &Options::n_factors);
    visit("solver", &Options::solver);
    visit("regularization", &Options::regularization);
    visit("regularization_exponent", &Options::regularization_exponent);
    visit("alpha", &Options::alpha);
    visit("confidence", &Options::confidence);
    visit("max_iter", &Options::max_iter);
    visit("early_stopping", &Options::early_stopping);
    visit("random_state", &Options::random_state);
    visit("half_life", &Options::half_life);
    visit("popularity_weight", &Options::popularity_weight);
  }

  static void check_resolved(const Options& options);
};

}  // namespace parlearn::detail
