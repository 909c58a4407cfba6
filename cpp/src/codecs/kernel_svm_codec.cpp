#include "codecs/kernel_svm_codec.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "kernel_svm/state.hpp"
#include "support/value_limits.hpp"

namespace parlearn::detail {
namespace {

constexpr double kMaxSvmCoefficient = 1e250;

template <class Model>
ContainerWriter encode_kernel_svm(const Model& model, const TextMap& annotations) {
  const KernelSVMState& state = KernelSVMAccess::state(model);
  ContainerWriter file = start_file(model.settings(), annotations);
  file.add_scalar("n_features", state.n_features);
  file.add_scalar("n_samples", state.n_samples);
  file.add_buffer("support", state.support);
  file.add_buffer("n_support", state.n_support);
  file.add_buffer("support_vectors.values", state.vectors.values);
  if (!state.vectors.offsets.empty()) {
    file.add_offsets("support_vectors.offsets", state.vectors.offsets);
    file.add_buffer("support_vectors.indices", state.vectors.indices);
  }
  file.add_buffer("dual_coef", state.dual_coef);
  file.add_buffer("intercept", state.intercept);
  file.add_buffer("n_iter", state.n_iter);
  add_value(file, "converged", state.converged);
  add_value(file, "float_suffices", state.float_suffices);
  return file;
}

Buffer<double> read_svm_values(const ContainerReader& file, const std::string& name, std::int64_t size,
                               double largest = kMaxSvmCoefficient) {
  Buffer<double> values = file.buffer<double>(name, size);
  check_sizes<double>(file, name, values, largest);
  return values;
}

void read_support_vectors(const ContainerReader& file, KernelSVMState& state) {
  const std::string name = "support_vectors";
  SparseRows<double>& vectors = state.vectors;
  // Repeated entries of a sparse row add up, so a value may pass the limit on one.
  constexpr double kLargest = kMaxValue * std::numeric_limits<std::int32_t>::max();
  if (!file.has(name + ".offsets")) {
    vectors.values = read_svm_values(file, name + ".values", state.support.size() * state.n_features, kLargest);
    return;
  }
  vectors.values = read_svm_values(file, name + ".values", kAnyExtent, kLargest);
  vectors.indices = file.buffer<std::int32_t>(name + ".indices", vectors.values.size());
  vectors.offsets = file.offsets(name + ".offsets", vectors.values.size());
  if (vectors.offsets.size() != state.support.size() + 1) file.refuse(name + " has the wrong number of rows");
  check_columns(file, name + ".indices", vectors.offsets, vectors.indices, state.n_features);
}

KernelSVMState decode_kernel_svm(const ContainerReader& file, const KernelSVMOptions& settings, std::int64_t n_groups) {
  KernelSVMState state;
  state.kernel = kernel_svm::kernel_function(settings);
  const bool is_precomputed = state.kernel.kind == kernels::KernelKind::kPrecomputed;
  state.n_features = file.scalar<std::int64_t>("n_features");
  state.n_samples = file.scalar<std::int64_t>("n_samples");
  if (std::min(state.n_features, state.n_samples) < 1 ||
      std::max({state.n_features, state.n_samples, n_groups}) > std::numeric_limits<std::int32_t>::max() ||
      (is_precomputed && state.n_features != state.n_samples)) {
    file.refuse("n_features or n_samples is out of range");
  }
  state.support = file.buffer<std::int32_t>("support");
  const auto is_row = [&](std::int32_t row) { return row >= 0 && row < state.n_samples; };
  if (state.support.size() > state.n_samples || !std::all_of(state.support.begin(), state.support.end(), is_row)) {
    file.refuse("support is out of range");
  }
  state.n_support = file.buffer<std::int32_t>("n_support", n_groups);
  if (*std::min_element(state.n_support.begin(), state.n_support.end()) < 0 ||
      std::accumulate(state.n_support.begin(), state.n_support.end(), std::int64_t{0}) != state.support.size()) {
    file.refuse("n_support does not add up to the number of support vectors");
  }
  if (!is_precomputed) read_support_vectors(file, state);
  state.dual_coef = read_svm_values(file, "dual_coef", state.n_coef_rows() * state.support.size());
  state.intercept = read_svm_values(file, "intercept", state.n_problems());
  state.n_iter = file.buffer<std::int64_t>("n_iter", state.n_problems());
  read_value(file, "converged", state.converged);
  read_value(file, "float_suffices", state.float_suffices);
  return state;
}

}  // namespace

ContainerWriter Codec<SVC>::encode(const SVC& model, const TextMap& annotations) {
  const KernelSVMState& state = KernelSVMAccess::state(model);
  ContainerWriter file = encode_kernel_svm(model, annotations);
  file.add_buffer("classes", state.classes);
  file.add_buffer("class_weight", state.class_weight);
  file.add_buffer("prob_a", state.prob_a);
  file.add_buffer("prob_b", state.prob_b);
  return file;
}

SVC Codec<SVC>::decode(const ContainerReader& file) {
  const auto settings = read_options<SVCOptions>(file);
  Buffer<std::int64_t> classes = file.buffer<std::int64_t>("classes");
  if (classes.size() < 2 || !ascends<std::int64_t>(classes)) file.refuse("classes are too few, or out of order");
  KernelSVMState state = decode_kernel_svm(file, settings, classes.size());
  state.classes = std::move(classes);
  state.class_weight = read_svm_values(file, "class_weight", state.n_groups());
  state.prob_a = read_svm_values(file, "prob_a", settings.probability ? state.n_problems() : 0);
  state.prob_b = read_svm_values(file, "prob_b", state.prob_a.size());
  return KernelSVMAccess::publish<SVC>(std::move(state), settings);
}

ContainerWriter Codec<SVR>::encode(const SVR& model, const TextMap& annotations) {
  return encode_kernel_svm(model, annotations);
}

SVR Codec<SVR>::decode(const ContainerReader& file) {
  const auto settings = read_options<SVROptions>(file);
  return KernelSVMAccess::publish<SVR>(decode_kernel_svm(file, settings, 1), settings);
}

}  // namespace parlearn::detail
