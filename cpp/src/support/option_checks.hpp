#pragma once
// Checks of options. Each throws std::invalid_argument, naming the option, and accepts an unset one.
#include <array>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>

namespace parlearn::detail {

void check_at_least_one(const char* name, std::optional<double> value);
void check_nonnegative(const char* name, std::optional<double> value);
void check_positive(const char* name, std::optional<double> value);
void check_fraction(const char* name, std::optional<double> value);

/// If early_stopping is unset, it is on only when max_iter is unset too.
template <class Options>
bool stops_early(const Options& options) {
  return options.early_stopping.value_or(!options.max_iter);
}

template <class Value>
struct Choice {
  const char* name;
  Value value;
};

[[noreturn]] void refuse_choice(const char* name, const std::string& choices, const std::string& given);

/// The value that `given` names.
template <class Value, std::size_t Size>
Value choose(const char* option, const std::array<Choice<Value>, Size>& choices, const std::string& given) {
  std::string names;
  for (const Choice<Value>& choice : choices) {
    if (given == choice.name) return choice.value;
    names += std::string(names.empty() ? "'" : ", '") + choice.name + "'";
  }
  refuse_choice(option, names, given);
}

/// The first name of a value.
template <class Value, std::size_t Size>
const char* name_in(const std::array<Choice<Value>, Size>& choices, Value value) {
  for (const Choice<Value>& choice : choices) {
    if (choice.value == value) return choice.name;
  }
  throw std::logic_error("a choice has no name");
}

}  // namespace parlearn::detail
