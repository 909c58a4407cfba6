#pragma once
// How a model was trained: its settings, which are one JSON object, and its history.
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "container/container_reader.hpp"
#include "container/container_writer.hpp"
#include "parlearn/half_life.hpp"
#include "parlearn/run_context.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

inline constexpr const char* kSettingsKey = "settings";

/// Null, a flag, a whole number from 0, a negative whole number, any other number, or text.
using Setting = std::variant<std::monostate, bool, std::uint64_t, std::int64_t, double, std::string>;
using SettingMap = std::map<std::string, Setting>;

void add_setting_map(ContainerWriter& file, const std::string& prefix, const SettingMap& settings);
SettingMap read_setting_map(const ContainerReader& file, const std::string& prefix);

/// The number that a setting holds. JSON has no infinity or NaN, so these are the texts "inf", "-inf" and "nan".
/// Throws std::bad_variant_access on any other value.
double real_setting(const Setting& value);

template <class T>
Setting to_setting(const T& value) {
  if constexpr (std::is_same_v<T, HalfLife>) {
    return value.text();
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    if constexpr (std::is_signed_v<T>) {
      if (value < 0) return static_cast<std::int64_t>(value);
    }
    return static_cast<std::uint64_t>(value);
  } else {
    return value;
  }
}

template <class T>
Setting to_setting(const std::optional<T>& value) {
  return value ? to_setting(*value) : Setting();
}

/// False if the field cannot hold the number exactly. Throws std::bad_variant_access on a value of another type.
template <class T>
bool from_setting(const Setting& value, T& field) {
  const auto* whole = std::get_if<std::uint64_t>(&value);
  const auto* negative = std::get_if<std::int64_t>(&value);
  if constexpr (std::is_same_v<T, bool>) {
    field = std::get<bool>(value);
  } else if constexpr (std::is_integral_v<T>) {
    if (whole != nullptr && *whole <= std::uint64_t{std::numeric_limits<T>::max()}) {
      field = static_cast<T>(*whole);
    } else if (negative != nullptr && *negative >= std::int64_t{std::numeric_limits<T>::min()}) {
      field = static_cast<T>(*negative);
    } else {
      return false;
    }
  } else if constexpr (std::is_floating_point_v<T>) {
    field = static_cast<T>(real_setting(value));
  } else {
    field = std::get<std::string>(value);
  }
  return true;
}

template <class T>
bool from_setting(const Setting& value, std::optional<T>& field) {
  if (!std::holds_alternative<std::monostate>(value)) return from_setting(value, field.emplace());
  field.reset();
  return true;
}

template <class Options>
void add_options(ContainerWriter& file, const std::string& prefix, const Options& options) {
  SettingMap settings;
  OptionFields<Options>::for_each([&](const char* name, auto field) { settings[name] = to_setting(options.*field); });
  add_setting_map(file, prefix, settings);
}

/// Refuses the file unless a finished fit could have ended with its settings.
/// `unless_saved` has those that the files of earlier releases lack.
template <class Options>
Options read_settled(const ContainerReader& file, const std::string& prefix, const SettingMap& unless_saved = {}) {
  SettingMap settings = read_setting_map(file, prefix);
  settings.insert(unless_saved.begin(), unless_saved.end());
  Options options;
  try {
    OptionFields<Options>::for_each([&](const char* name, auto field) {
      const auto found = settings.find(name);
      if (found == settings.end()) file.refuse("its settings are malformed");
      if (!from_setting(found->second, options.*field)) {
        file.refuse(std::string("its setting ") + name + " is out of range");
      }
    });
    OptionFields<Options>::check_resolved(options);
  } catch (const std::bad_variant_access&) {
    file.refuse("its settings are malformed");
  } catch (const std::invalid_argument& error) {
    file.refuse(std::string("its settings are incomplete or out of range: ") + error.what());
  }
  return options;
}

void add_history(ContainerWriter& file, const std::vector<Progress>& history);
std::vector<Progress> read_history(const ContainerReader& file);

}  // namespace parlearn::detail
