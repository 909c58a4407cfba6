#pragma once
#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/ranks.hpp"
#include "recommend/state.hpp"

namespace parlearn::detail {

/// Arguments that must be the same on every rank.
class Agreement {
 public:
  template <class T>
  Agreement& add(const char* name, const T& value) {
    arguments_.emplace_back(name, show(value));
    return *this;
  }

  /// Collective. Throws std::invalid_argument, naming the first that differs.
  void require(Ranks& ranks) const;

 private:
  static std::string show(const std::string& text) { return '"' + text + '"'; }
  static std::string show(bool flag) { return flag ? "true" : "false"; }
  template <class T>
  static std::string show(const std::optional<T>& value) {
    return value ? show(*value) : "left open";
  }
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  static std::string show(T number) {
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
  }

  std::vector<std::pair<const char*, std::string>> arguments_;
};

/// Collective. Throws std::invalid_argument, calling the model `name`, unless every rank has the same ordinary model,
/// or the share that one fit on these ranks gave it. `any_gathered` allows gathered shares of a fit on other ranks.
void require_one_model(const RecommenderState& model, const std::string& name, bool any_gathered, Ranks& ranks);

}  // namespace parlearn::detail
