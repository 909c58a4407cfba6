#include "recommenders/factorization/settings.hpp"

#include <array>
#include <cmath>
#include <stdexcept>
#include <string>

#include "recommenders/factorization/fields.hpp"
#include "support/option_checks.hpp"

namespace parlearn::detail {
namespace {

// A method's first name is the one that it is reported under.
constexpr std::array<Choice<Method>, 8> kMethods{{{"sgd", Method::kSgd},
                                                  {"dsgd", Method::kSgd},
                                                  {"auto", Method::kSgd},
                                                  {"hogwild", Method::kHogwild},
                                                  {"nomad", Method::kNomad},
                                                  {"als", Method::kAls},
                                                  {"ccd", Method::kCcd},
                                                  {"ccd++", Method::kCcdPlusPlus}}};

}  // namespace

Units::Units(double spread)
    // Constant ratings have no spread, and any unit serves.
    : rating(spread > 1e-30 ? static_cast<float>(spread) : 1), factor(std::sqrt(rating)) {}

Method check_options(const MatrixFactorizationOptions& options) {
  check_at_least_one("n_factors", static_cast<double>(options.n_factors));
  check_at_least_one("max_iter", options.max_iter);
  check_nonnegative("regularization", options.regularization);
  check_nonnegative("bias_regularization", options.bias_regularization);
  check_fraction("regularization_exponent", options.regularization_exponent);
  check_fraction("bias_regularization_exponent", options.bias_regularization_exponent);
  check_positive("learning_rate", options.learning_rate);

  const Method method = choose("solver", kMethods, options.solver);
  if (options.learning_rate && !is_sgd(method)) {
    throw std::invalid_argument("solver '" + options.solver + "' takes no learning_rate; leave it out or use 'sgd'");
  }
  if (options.nonnegative && method == Method::kAls) {
    throw std::invalid_argument("solver 'als' cannot keep factors nonnegative; use 'sgd', 'ccd' or 'ccd++'");
  }
  if (!options.biases && (options.bias_regularization.value_or(0) > 0)) {
    throw std::invalid_argument("bias_regularization needs biases; leave it out or turn biases on");
  }
  return method;
}

void OptionFields<MatrixFactorizationOptions>::check_resolved(const Options& options) {
  check_options(options);
  if (!options.regularization || !options.regularization_exponent || !options.bias_regularization ||
      !options.bias_regularization_exponent || !options.max_iter) {
    throw std::invalid_argument("a setting that the fit chooses is unset");
  }
}

const char* name_of(Method method) { return name_in(kMethods, method); }

void default_unset_penalties(MatrixFactorizationOptions& options) {
  if (!options.regularization_exponent) options.regularization_exponent = 1;
  if (!options.bias_regularization) options.bias_regularization = options.biases ? options.regularization : 0;
  if (!options.bias_regularization_exponent) options.bias_regularization_exponent = options.regularization_exponent;
}

Objective objective_of(const MatrixFactorizationOptions& settings, Units units) {
  // Errors and biases scale alike, but a product of factors scales as one factor's square, so only its weight moves.
  return {{settings.regularization.value_or(0) / units.rating, settings.regularization_exponent.value_or(1)},
          {settings.bias_regularization.value_or(0), settings.bias_regularization_exponent.value_or(1)},
          settings.biases,
          settings.nonnegative};
}

void write_objective(const Objective& objective, Units units, MatrixFactorizationOptions& settings) {
  settings.regularization = objective.factor_penalty.weight * units.rating;
  settings.regularization_exponent = objective.factor_penalty.exponent;
  settings.bias_regularization = objective.bias_penalty.weight;
  settings.bias_regularization_exponent = objective.bias_penalty.exponent;
}

}  // namespace parlearn::detail
