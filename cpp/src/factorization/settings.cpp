#include "factorization/settings.hpp"

#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>

namespace parlearn::detail {
namespace {

struct NamedMethod {
  const char* name;
  Method method;
};

// A method's first name is the one that it is reported under.
constexpr std::array<NamedMethod, 8> kMethods{{{"sgd", Method::kSgd},
                                               {"dsgd", Method::kSgd},
                                               {"auto", Method::kSgd},
                                               {"hogwild", Method::kHogwild},
                                               {"nomad", Method::kNomad},
                                               {"als", Method::kAls},
                                               {"ccd", Method::kCcd},
                                               {"ccd++", Method::kCcdPlusPlus}}};

Method method_named(const std::string& name) {
  std::string names;
  for (const NamedMethod& known : kMethods) {
    if (name == known.name) return known.method;
    names += std::string(names.empty() ? "'" : ", '") + known.name + "'";
  }
  throw std::invalid_argument("solver must be one of " + names + "; got '" + name + "'");
}

void check_range(const char* name, std::optional<double> value, double lowest, double highest, const char* range) {
  if (!value || (*value >= lowest && *value <= highest)) return;
  std::ostringstream message;
  message << name << " must be " << range << ", got " << *value;
  throw std::invalid_argument(message.str());
}

}  // namespace

Units::Units(double spread)
    // Constant ratings have no spread, and any unit serves.
    : rating(spread > 1e-30 ? static_cast<float>(spread) : 1), factor(std::sqrt(rating)) {}

Method check_options(const MatrixFactorizationOptions& options) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  check_range("n_factors", static_cast<double>(options.n_factors), 1, kLargest, "at least 1");
  check_range("max_iter", options.max_iter, 1, kLargest, "at least 1");
  check_range("regularization", options.regularization, 0, kLargest, "finite and at least 0");
  check_range("bias_regularization", options.bias_regularization, 0, kLargest, "finite and at least 0");
  check_range("regularization_exponent", options.regularization_exponent, 0, 1, "from 0 to 1");
  check_range("bias_regularization_exponent", options.bias_regularization_exponent, 0, 1, "from 0 to 1");
  check_range("learning_rate", options.learning_rate, std::numeric_limits<double>::min(), kLargest,
              "finite and above 0");

  const Method method = method_named(options.solver);
  if (options.learning_rate && !takes_steps(method)) {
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

const char* name_of(Method method) {
  for (const NamedMethod& known : kMethods) {
    if (known.method == method) return known.name;
  }
  throw std::logic_error("a method has no name");
}

void fix_open_penalties(MatrixFactorizationOptions& options) {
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

}  // namespace parlearn::detail
