#pragma once
#include "parlearn/matrix_factorization.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

template <>
struct OptionFields<MatrixFactorizationOptions> {
  using Options = MatrixFactorizationOptions;
  static constexpr const char* kKind = "matrix_factorization";

  template <class Visit>
  static void for_each(const Visit& visit) {
    visit("n_factors", &Options::n_factors);
    visit("solver", &Options::solver);
    visit("regularization", &Options::regularization);
    visit("regularization_exponent", &Options::regularization_exponent);
    visit("bias_regularization", &Options::bias_regularization);
    visit("bias_regularization_exponent", &Options::bias_regularization_exponent);
    visit("max_iter", &Options::max_iter);
    visit("early_stopping", &Options::early_stopping);
    visit("learning_rate", &Options::learning_rate);
    visit("biases", &Options::biases);
    visit("nonnegative", &Options::nonnegative);
    visit("random_state", &Options::random_state);
  }

  static void check_resolved(const Options& options);
};

}  // namespace parlearn::detail
