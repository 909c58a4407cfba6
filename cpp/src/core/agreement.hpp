#pragma once
// What ranks must agree on before a fit to rows of features. Each of these is collective.
#include <limits>
#include <optional>
#include <sstream>
#include <string>

#include "core/option_fields.hpp"
#include "core/ranks.hpp"
#include "core/run.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::detail {

/// check_features for this rank's part of the rows, which must be as wide as the others' and stored as they are.
/// A part with no rows may have any shape, and comes back with theirs.
FeatureMatrix checked_part(const FeatureMatrix& part, const std::string& name, Run& run);

template <class T>
std::string option_text(const T& value) {
  std::ostringstream text;
  text.precision(std::numeric_limits<double>::max_digits10);
  text << std::boolalpha << value;
  return text.str();
}

template <class T>
std::string option_text(const std::optional<T>& value) {
  return value ? option_text(*value) : "left open";
}

/// Throws std::invalid_argument on every rank, naming the first option that differs.
template <class Options>
void require_same_fields(const Options& options, Ranks& ranks) {
  OptionFields<Options>::for_each(
      [&](const char* name, auto field) { ranks.require_same(name, option_text(options.*field)); });
}

}  // namespace parlearn::detail
