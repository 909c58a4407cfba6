#pragma once
// What the codecs of models share: starting a file with its settings, reading them back, and checking arrays.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "container/container_reader.hpp"
#include "container/container_writer.hpp"
#include "container/settings_codec.hpp"
#include "parlearn/errors.hpp"
#include "support/option_fields.hpp"

namespace parlearn::detail {

/// Each model specialises this, with:
///   static ContainerWriter encode(const Model&, const TextMap& annotations);
///   static Model decode(const ContainerReader&);  // throws ModelFileError
template <class Model>
struct Codec;

/// The element type that a file stores a number or a flag as.
template <class T>
using StoredAs = std::conditional_t<std::is_same_v<T, std::uint64_t>, std::int64_t,
                                    std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>>;

/// Adds a number or a flag as a scalar tensor.
template <class T>
void add_value(ContainerWriter& file, const std::string& name, const T& value) {
  file.add_scalar(name, static_cast<StoredAs<T>>(value));
}

/// Reads a number or a flag from a scalar tensor, or text from the metadata.
template <class T>
void read_value(const ContainerReader& file, const std::string& name, T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    value = file.metadata(name);
  } else {
    value = static_cast<T>(file.scalar<StoredAs<T>>(name));
  }
}

/// The scalar NAME.open marks an empty optional.
template <class T>
void read_value(const ContainerReader& file, const std::string& name, std::optional<T>& value) {
  file.has(name + ".open") ? value.reset() : read_value(file, name, value.emplace());
}

/// A file of the options' kind, holding them.
template <class Options>
ContainerWriter start_file(const Options& settings, const TextMap& annotations) {
  ContainerWriter file(OptionFields<Options>::kKind, annotations);
  add_options(file, "", settings);
  return file;
}

/// Reads the older encoding of settings, which has a value `settings.NAME` for each in place of one JSON object.
template <class Options>
Options read_separate_settings(const ContainerReader& file, const SettingMap& unless_saved) {
  Options settings;
  OptionFields<Options>::for_each([&](const char* name, auto field) {
    const std::string key = std::string("settings.") + name;
    const auto fallback = unless_saved.find(name);
    if (fallback != unless_saved.end() && !file.has(key) && !file.has(key + ".open") && !file.has_metadata(key)) {
      from_setting(fallback->second, settings.*field);
    } else {
      read_value(file, key, settings.*field);
    }
  });
  try {
    OptionFields<Options>::check_resolved(settings);
  } catch (const std::invalid_argument& error) {
    file.refuse(std::string("its settings are out of range: ") + error.what());
  }
  return settings;
}

/// Throws ModelFileError unless the file holds a fitted model of the options' kind, with settings in range.
/// `unless_saved` has those that the files of earlier releases lack.
template <class Options>
Options read_options(const ContainerReader& file, const SettingMap& unless_saved = {}) {
  using Fields = OptionFields<Options>;
  if (file.kind() != Fields::kKind) {
    throw ModelFileError(file.name() + " holds a model of kind \"" + file.kind() + "\", not \"" + Fields::kKind + "\"");
  }
  if (!file.has_model()) throw ModelFileError(file.name() + " holds an estimator that was not fitted");
  return file.has_metadata(kSettingsKey) ? read_settled<Options>(file, "", unless_saved)
                                         : read_separate_settings<Options>(file, unless_saved);
}

/// Refuses the file if a value is not finite, or is larger in size than `largest`.
template <class Real>
void check_sizes(const ContainerReader& file, const std::string& name, Span<const Real> values,
                 double largest = std::numeric_limits<Real>::max()) {
  if (!std::all_of(values.begin(), values.end(), [=](Real value) { return std::abs(value) <= largest; })) {
    file.refuse(name + " holds a value that is not finite, or too large");
  }
}

inline void check_finite(const ContainerReader& file, const std::string& name, Span<const float> values) {
  if (!std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); })) {
    file.refuse(name + " holds a value that is not finite");
  }
}

template <class T>
bool ascends(Span<const T> values) {
  return std::adjacent_find(values.begin(), values.end(), std::greater_equal<>()) == values.end();
}

/// Floats that are all finite.
inline Buffer<float> read_finite(const ContainerReader& file, const std::string& name, std::int64_t size) {
  Buffer<float> values = file.buffer<float>(name, size);
  check_finite(file, name, values);
  return values;
}

/// Refuses the file unless each sparse row's columns ascend, and are below `cols`. The offsets must have been checked.
inline void check_columns(const ContainerReader& file, const std::string& name, Span<const std::int64_t> offsets,
                          Span<const std::int32_t> indices, std::int64_t cols) {
  for (std::int64_t row = 0; row + 1 < offsets.size(); ++row) {
    const Span<const std::int32_t> own(indices.data() + offsets[row], offsets[row + 1] - offsets[row]);
    if (!own.empty() && (!ascends(own) || own[0] < 0 || own[own.size() - 1] >= cols)) {
      file.refuse(name + " are out of range or out of order");
    }
  }
}

}  // namespace parlearn::detail
