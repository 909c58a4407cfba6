#include "io/settings_codec.hpp"

#include <functional>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <type_traits>

namespace parlearn::detail {
namespace {

using Json = nlohmann::json;

constexpr const char* kSettingsKey = "settings";
constexpr double kLargest = std::numeric_limits<double>::max();

// The one list of fields, for writing and for reading.
template <class Settings, class Visit>
void for_each_setting(Settings& settings, const Visit& visit) {
  visit("n_factors", settings.n_factors);
  visit("solver", settings.solver);
  visit("regularization", settings.regularization);
  visit("regularization_exponent", settings.regularization_exponent);
  visit("bias_regularization", settings.bias_regularization);
  visit("bias_regularization_exponent", settings.bias_regularization_exponent);
  visit("max_iter", settings.max_iter);
  visit("early_stopping", settings.early_stopping);
  visit("learning_rate", settings.learning_rate);
  visit("biases", settings.biases);
  visit("nonnegative", settings.nonnegative);
  visit("random_state", settings.random_state);
}

template <class T>
Json encode(const T& value) {
  return value;
}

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

template <class T>
bool decode(const Json& value, std::optional<T>& field) {
  return value.is_null() || decode(value, field.emplace());
}

bool within(const std::optional<double>& value, double highest) { return value && *value >= 0 && *value <= highest; }

template <class T, class Field>
void add_column(ContainerWriter& file, const std::string& name, const std::vector<Progress>& history, Field field) {
  std::vector<T> column;
  column.reserve(history.size());
  for (const Progress& pass : history) column.push_back(std::invoke(field, pass));
  file.add_vector("history." + name, std::move(column));
}

}  // namespace

void add_settings(ContainerWriter& file, const MatrixFactorizationOptions& settings) {
  Json object;
  for_each_setting(settings, [&](const char* name, const auto& field) { object[name] = encode(field); });
  file.add_metadata(kSettingsKey, object.dump());  // Doubles print with the digits that read back exactly.
}

MatrixFactorizationOptions read_settings(const ContainerReader& file) {
  MatrixFactorizationOptions settings;
  try {
    const Json object = Json::parse(file.metadata(kSettingsKey));
    for_each_setting(settings, [&](const char* name, auto& field) {
      if (!decode(object.at(name), field)) file.refuse(std::string("its setting ") + name + " is out of range");
    });
  } catch (const Json::exception&) {
    file.refuse("its settings are malformed");
  }
  // Folding in a new user solves with these.
  if (!within(settings.regularization, kLargest) || !within(settings.bias_regularization, kLargest) ||
      !within(settings.regularization_exponent, 1) || !within(settings.bias_regularization_exponent, 1) ||
      !settings.max_iter) {
    file.refuse("its settings are incomplete or out of range");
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
