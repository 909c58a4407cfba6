#include "io/settings_codec.hpp"

#include <functional>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <type_traits>

#include "factorization/fields.hpp"
#include "parlearn/errors.hpp"
#include "parlearn/half_life.hpp"
#include "ranking/als/fields.hpp"
#include "ranking/robirank/fields.hpp"

namespace parlearn::detail {
namespace {

using Json = nlohmann::json;

constexpr const char* kSettingsKey = "settings";

template <class T>
Json encode(const T& value) {
  return value;
}

[[maybe_unused]] Json encode(const HalfLife& value) { return value.text(); }

template <class T>
Json encode(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// False if the field cannot hold the value exactly.
template <class T>
bool decode(const Json& value, T& field) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    if (!value.is_number_unsigned() || value.get<std::uint64_t>() > std::uint64_t{std::numeric_limits<T>::max()}) {
      return false;
    }
  }
  field = value.get<T>();
  return true;
}

[[maybe_unused]] bool decode(const Json& value, HalfLife& field) {
  field = value.get<std::string>();
  return true;
}

template <class T>
bool decode(const Json& value, std::optional<T>& field) {
  return value.is_null() || decode(value, field.emplace());
}

template <class Options>
Options parse_options(const ContainerReader& file) {
  Options options;
  try {
    const Json object = Json::parse(file.metadata(kSettingsKey));
    OptionFields<Options>::for_each([&](const char* name, auto field) {
      if (!decode(object.at(name), options.*field))
        file.refuse(std::string("its setting ") + name + " is out of range");
    });
    OptionFields<Options>::check_settled(options);  // Folding in a new user solves with these.
  } catch (const Json::exception&) {
    file.refuse("its settings are malformed");
  } catch (const std::invalid_argument& error) {
    file.refuse(std::string("its settings are incomplete or out of range: ") + error.what());
  }
  return options;
}

template <std::size_t Index = 0>
ModelSettings read_settings_from(const ContainerReader& file) {
  if constexpr (Index == std::variant_size_v<ModelSettings>) {
    throw ModelFileError(file.name() + " holds a model of kind \"" + file.kind() +
                         "\", which is no recommender that this release knows; it may be from a newer release");
  } else {
    using Options = std::variant_alternative_t<Index, ModelSettings>;
    if (file.kind() != OptionFields<Options>::kKind) return read_settings_from<Index + 1>(file);
    if (!file.has_model()) throw ModelFileError(file.name() + " holds an estimator that was not fitted");
    return parse_options<Options>(file);
  }
}

template <class Options>
using FieldsOf = OptionFields<std::decay_t<Options>>;

template <class T, class Field>
void add_column(ContainerWriter& file, const std::string& name, const std::vector<Progress>& history, Field field) {
  std::vector<T> column;
  column.reserve(history.size());
  for (const Progress& pass : history) column.push_back(std::invoke(field, pass));
  file.add_vector("history." + name, std::move(column));
}

}  // namespace

const char* kind_of(const ModelSettings& settings) {
  return std::visit([](const auto& options) { return FieldsOf<decltype(options)>::kKind; }, settings);
}

void add_settings(ContainerWriter& file, const ModelSettings& settings) {
  Json object;
  const auto add_fields = [&](const auto& options) {
    FieldsOf<decltype(options)>::for_each([&](const char* name, auto field) { object[name] = encode(options.*field); });
  };
  std::visit(add_fields, settings);
  file.add_metadata(kSettingsKey, object.dump());  // Doubles print with the digits that read back exactly.
}

ModelSettings read_settings(const ContainerReader& file) { return read_settings_from(file); }

void add_history(ContainerWriter& file, const std::vector<Progress>& history) {
  std::vector<std::string_view> stages;
  stages.reserve(history.size());
  for (const Progress& pass : history) stages.emplace_back(pass.stage);
  file.add_texts("history.stage", stages);
  add_column<std::int32_t>(file, "iteration", history, &Progress::iteration);
  add_column<std::int32_t>(file, "max_iterations", history, &Progress::max_iterations);
  add_column<double>(file, "seconds", history, &Progress::seconds);
  add_column<double>(file, "loss", history, &Progress::loss);
  add_column<double>(file, "validation", history, [](const Progress& pass) { return pass.validation.value_or(0); });
  add_column<std::uint8_t>(file, "validated", history, [](const Progress& pass) { return pass.validation ? 1 : 0; });
}

std::vector<Progress> read_history(const ContainerReader& file) {
  const std::vector<std::string> stages = file.texts("history.stage");
  const auto passes = static_cast<std::int64_t>(stages.size());
  const auto iterations = file.buffer<std::int32_t>("history.iteration", passes);
  const auto max_iterations = file.buffer<std::int32_t>("history.max_iterations", passes);
  const auto seconds = file.buffer<double>("history.seconds", passes);
  const auto losses = file.buffer<double>("history.loss", passes);
  const auto validations = file.buffer<double>("history.validation", passes);
  const auto validated = file.buffer<std::uint8_t>("history.validated", passes);
  std::vector<Progress> history(passes);
  for (std::int64_t pass = 0; pass < passes; ++pass) {
    history[pass] = {stages[pass], iterations[pass], max_iterations[pass], seconds[pass], losses[pass], std::nullopt};
    if (validated[pass] != 0) history[pass].validation = validations[pass];
  }
  return history;
}

}  // namespace parlearn::detail
