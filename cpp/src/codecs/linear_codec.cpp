#include "codecs/linear_codec.hpp"

#include "container/settings_codec.hpp"

namespace parlearn::detail {
namespace {

template <class T>
std::vector<T> read_vector(const ContainerReader& file, const std::string& name) {
  const Buffer<T> values = file.buffer<T>(name);
  return {values.begin(), values.end()};
}

void read_classes(const ContainerReader& file, LinearState& state) {
  state.classes = read_vector<std::int64_t>(file, "classes");
  const auto n_classes = static_cast<std::int64_t>(state.classes.size());
  if (n_classes < 2 || state.n_outputs() != (n_classes == 2 ? 1 : n_classes)) file.refuse("classes has the wrong size");
  if (!ascends<std::int64_t>(state.classes)) file.refuse("classes are out of order");
}

}  // namespace

void add_linear_state(ContainerWriter& file, const LinearState& state) {
  file.add_scalar("n_features", state.n_features);
  file.add_vector("coef", state.coef);
  file.add_vector("intercept", state.intercept);
  if (!state.classes.empty()) file.add_vector("classes", state.classes);
  if (!state.n_iter.empty()) file.add_vector("n_iter", state.n_iter);
  if (!state.dual_gap.empty()) file.add_vector("dual_gap", state.dual_gap);
  file.add_scalar<std::uint8_t>("converged", state.converged ? 1 : 0);
  file.add_metadata("solver", state.solver);
  add_history(file, state.history);
  std::vector<std::string_view> names;
  for (const auto& [name, values] : state.findings) {
    names.emplace_back(name);
    file.add_vector("findings." + name, values);
  }
  file.add_texts("finding_names", names);
}

LinearState read_linear_state(const ContainerReader& file, bool has_classes) {
  LinearState state;
  state.n_features = file.scalar<std::int64_t>("n_features");
  state.coef = read_vector<double>(file, "coef");
  state.intercept = read_vector<double>(file, "intercept");
  const auto size = static_cast<std::int64_t>(state.coef.size());
  if (size == 0 || state.n_features < 1 || size % state.n_features != 0 ||
      size / state.n_features != state.n_outputs()) {
    file.refuse("coef has the wrong size");
  }
  check_sizes<double>(file, "coef", state.coef, kMaxCoefficient);
  check_sizes<double>(file, "intercept", state.intercept, kMaxCoefficient);
  if (has_classes) read_classes(file, state);
  const auto read_each_problem = [&](const std::string& name, auto& values) {
    if (!file.has(name)) return;
    values = read_vector<typename std::decay_t<decltype(values)>::value_type>(file, name);
    if (values.size() != 1 && values.size() != state.intercept.size()) file.refuse(name + " has the wrong size");
  };
  read_each_problem("n_iter", state.n_iter);
  read_each_problem("dual_gap", state.dual_gap);
  state.converged = file.scalar<std::uint8_t>("converged") != 0;
  state.solver = file.metadata("solver");
  state.history = read_history(file);
  for (const std::string& name : file.texts("finding_names")) {
    state.findings[name] = read_vector<double>(file, "findings." + name);
  }
  return state;
}

}  // namespace parlearn::detail
