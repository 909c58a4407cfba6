#include "support/option_checks.hpp"

#include <limits>
#include <sstream>

#include "support/message.hpp"

namespace parlearn::detail {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();

void check_range(const char* name, std::optional<double> value, double lowest, double highest, const char* range) {
  if (!value || (*value >= lowest && *value <= highest)) return;
  std::ostringstream message;
  message << " must be " << range << ", got " << *value;
  throw OptionError(option(name) + message.str());
}

}  // namespace

void check_at_least_one(const char* name, std::optional<double> value) {
  check_range(name, value, 1, kLargest, "at least 1");
}

void check_nonnegative(const char* name, std::optional<double> value) {
  check_range(name, value, 0, kLargest, "finite and at least 0");
}

void check_positive(const char* name, std::optional<double> value) {
  check_range(name, value, std::numeric_limits<double>::min(), kLargest, "finite and above 0");
}

void check_fraction(const char* name, std::optional<double> value) { check_range(name, value, 0, 1, "from 0 to 1"); }

void refuse_choice(const char* name, const std::string& choices, const std::string& given) {
  throw OptionError(option(name) + " must be one of " + choices + "; got '" + given + "'");
}

}  // namespace parlearn::detail
