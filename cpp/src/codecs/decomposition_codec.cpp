#include "codecs/decomposition_codec.hpp"

#include <utility>

#include "container/settings_codec.hpp"

namespace parlearn::detail {
namespace {

template <class Model>
ContainerWriter write_decomposition(const Model& model, const TextMap& annotations) {
  const Decomposition& state = DecompositionAccess::state(model);
  ContainerWriter file = start_file(model.settings(), annotations);
  file.add_vector("components", component_rows(state));
  file.add_vector("singular_values", state.singular_values);
  file.add_vector("explained_variance", state.explained_variance);
  file.add_vector("explained_variance_ratio", state.explained_variance_ratio);
  file.add_scalar("n_samples", state.n_samples);
  add_value(file, "converged", state.converged);
  file.add_metadata("solver", state.solver);
  add_history(file, state.history);
  return file;
}

std::vector<double> read_doubles(const ContainerReader& file, const std::string& name) {
  const Buffer<double> values = file.buffer<double>(name);
  return {values.begin(), values.end()};
}

Decomposition read_decomposition(const ContainerReader& file, bool has_mean) {
  Decomposition state;
  if (has_mean) {
    state.mean = read_doubles(file, "mean");
    state.noise_variance = file.scalar<double>("noise_variance");
  }
  state.singular_values = read_doubles(file, "singular_values");
  state.explained_variance = read_doubles(file, "explained_variance");
  state.explained_variance_ratio = read_doubles(file, "explained_variance_ratio");
  state.n_samples = file.scalar<std::int64_t>("n_samples");
  read_value(file, "converged", state.converged);
  state.solver = file.metadata("solver");
  state.history = read_history(file);

  const Buffer<double> components = file.buffer<double>("components");
  const auto count = static_cast<std::int64_t>(state.singular_values.size());
  const std::int64_t width = count > 0 ? components.size() / count : static_cast<std::int64_t>(state.mean.size());
  if (components.size() != count * width) file.refuse("components has the wrong size");
  if (state.n_samples < 1) file.refuse("n_samples is below 1");
  try {
    complete_decomposition(state, {components.data(), count, width}, has_mean);
  } catch (const std::invalid_argument& error) {
    file.refuse(error.what());
  }
  return state;
}

}  // namespace

ContainerWriter Codec<PCA>::encode(const PCA& model, const TextMap& annotations) {
  ContainerWriter file = write_decomposition(model, annotations);
  file.add_vector("mean", DecompositionAccess::state(model).mean);
  file.add_scalar("noise_variance", model.noise_variance());
  return file;
}

PCA Codec<PCA>::decode(const ContainerReader& file) {
  const auto settings = read_options<PCAOptions>(file);
  return DecompositionAccess::publish(read_decomposition(file, true), settings);
}

ContainerWriter Codec<TruncatedSVD>::encode(const TruncatedSVD& model, const TextMap& annotations) {
  return write_decomposition(model, annotations);
}

TruncatedSVD Codec<TruncatedSVD>::decode(const ContainerReader& file) {
  const auto settings = read_options<TruncatedSVDOptions>(file);
  return DecompositionAccess::publish(read_decomposition(file, false), settings);
}

}  // namespace parlearn::detail
