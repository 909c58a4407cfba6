#include "container/settings_codec.hpp"

#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>

namespace parlearn::detail {
namespace {

using Json = nlohmann::json;

Json to_json(std::monostate /*null*/) { return {}; }

Json to_json(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  return value;
}

template <class T>
Json to_json(const T& value) {
  return value;
}

Setting from_json(const Json& value) {
  if (value.is_null()) return {};
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_unsigned()) return value.get<std::uint64_t>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number()) return value.get<double>();
  return value.get<std::string>();
}

template <class T, class Field>
void add_column(ContainerWriter& file, const std::string& name, const std::vector<Progress>& history, Field field) {
  std::vector<T> column;
  column.reserve(history.size());
  for (const Progress& pass : history) column.push_back(std::invoke(field, pass));
  file.add_vector("history." + name, std::move(column));
}

}  // namespace

double real_setting(const Setting& value) {
  if (const auto* whole = std::get_if<std::uint64_t>(&value)) return static_cast<double>(*whole);
  if (const auto* negative = std::get_if<std::int64_t>(&value)) return static_cast<double>(*negative);
  if (const auto* text = std::get_if<std::string>(&value)) {
    if (*text == "inf") return HUGE_VAL;
    if (*text == "-inf") return -HUGE_VAL;
    if (*text == "nan") return std::numeric_limits<double>::quiet_NaN();
  }
  return std::get<double>(value);
}

void add_setting_map(ContainerWriter& file, const std::string& prefix, const SettingMap& settings) {
  Json object = Json::object();
  for (const auto& [name, setting] : settings) {
    object[name] = std::visit([](const auto& value) { return to_json(value); }, setting);
  }
  file.add_metadata(prefix + kSettingsKey, object.dump());  // Doubles print with the digits that read back exactly.
}

SettingMap read_setting_map(const ContainerReader& file, const std::string& prefix) {
  SettingMap settings;
  try {
    const Json object = Json::parse(file.metadata(prefix + kSettingsKey));
    for (const auto& entry : object.items()) {
      if (entry.value().is_primitive()) settings[entry.key()] = from_json(entry.value());
    }
  } catch (const Json::exception&) {
    file.refuse("its settings are malformed");
  }
  return settings;
}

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
