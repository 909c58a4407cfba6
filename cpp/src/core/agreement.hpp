#pragma once
// What ranks must agree on before a fit to rows of features. Each of these is collective.
#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <optional>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

#include "core/run.hpp"
#include "parlearn/feature_matrix.hpp"
#include "ranks/ranks.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

/// check_features for this rank's part of the rows, which must be as wide as the others' and stored as they are.
/// A part with no rows may have any shape, and comes back with theirs.
FeatureMatrix check_local_rows(const FeatureMatrix& part, const std::string& name, Run& run);

template <class T>
std::string option_text(const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    std::array<char, 32> text{};  // the shortest that reads back as the value
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
  } else {
    std::ostringstream text;
    text << std::boolalpha << value;
    return text.str();
  }
}

template <class T>
std::string option_text(const std::optional<T>& value) {
  return value ? option_text(*value) : "unset";
}

/// Throws std::invalid_argument on every rank, naming the first option that differs.
template <class Options>
void require_same_fields(const Options& options, Ranks& ranks) {
  std::string all;
  OptionFields<Options>::for_each([&](const char* /*name*/, auto field) { all += option_text(options.*field) + '\n'; });
  const std::size_t hash = std::hash<std::string>()(all);
  const std::vector<std::size_t> hashes = ranks.allgather(hash);
  if (std::count(hashes.begin(), hashes.end(), hash) == ranks.size()) return;
  OptionFields<Options>::for_each(
      [&](const char* name, auto field) { ranks.require_same(name, option_text(options.*field)); });
}

}  // namespace parlearn::detail
