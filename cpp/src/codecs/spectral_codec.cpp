#include "codecs/spectral_codec.hpp"

#include <algorithm>
#include <utility>

#include "codecs/neighbors_codec.hpp"
#include "spectral/labels.hpp"

namespace parlearn::detail {
namespace {

template <class State, class Visit>
void for_each_scalar(State& state, const Visit& visit) {
  visit("tau", state.tau);
  visit("converged", state.converged);
  visit("n_iter", state.n_iter);
  visit("report.symmetrized", state.report.symmetrized);
  visit("report.n_connected", state.report.n_connected);
  visit("report.n_small", state.report.n_small);
  visit("report.n_small_nodes", state.report.n_small_nodes);
  visit("report.n_grouped", state.report.n_grouped);
  visit("report.fragile", state.report.fragile);
}

template <class Model>
ContainerWriter encode_shared(const Model& model, const TextMap& annotations) {
  const SpectralState& state = SpectralAccess::state(model);
  ContainerWriter file = start_file(model.settings(), annotations);
  for_each_scalar(state, [&](const char* name, const auto& value) { add_value(file, name, value); });
  file.add_buffer("graph.offsets", state.graph.offsets);
  file.add_buffer("graph.indices", state.graph.indices);
  file.add_buffer("graph.values", state.graph.values);
  file.add_buffer("vectors", state.vectors.values);
  file.add_buffer("placed", state.placed);
  file.add_vector("eigenvalues", state.eigenvalues);
  file.add_vector("residuals", state.residuals);
  if (!state.widths.empty()) file.add_buffer("widths", state.widths);
  add_value(file, "has_points", state.points != nullptr);
  if (state.points) add_neighbor_index(file, "points", *state.points);
  add_value(file, "has_node_ids", state.node_ids.has_value());
  if (state.node_ids) file.add_ids("node_ids", *state.node_ids);
  return file;
}

Buffer<double> read_bounded(const ContainerReader& file, const std::string& name, std::int64_t size = kAnyExtent) {
  Buffer<double> values = file.buffer<double>(name, size);
  check_sizes<double>(file, name, values);
  return values;
}

Weights read_graph(const ContainerReader& file) {
  Weights graph;
  graph.indices = file.buffer<std::int32_t>("graph.indices");
  graph.values = read_bounded(file, "graph.values", graph.size());
  graph.offsets = file.offsets("graph.offsets", graph.size());
  if (graph.nodes() < 2) file.refuse("graph.offsets has the wrong shape");
  check_columns(file, "graph.indices", graph.offsets, graph.indices, graph.nodes());
  return graph;
}

SpectralState decode_shared(const ContainerReader& file, const SpectralOptions& settings, std::int64_t n_components) {
  SpectralState state;
  for_each_scalar(state, [&](const char* name, auto& value) { read_value(file, name, value); });
  if (!std::isfinite(state.tau) || state.tau < 0) file.refuse("tau is out of range");
  state.graph = read_graph(file);
  const std::int64_t nodes = state.graph.nodes();
  const Buffer<double> eigenvalues = read_bounded(file, "eigenvalues");
  const Buffer<double> residuals = read_bounded(file, "residuals", eigenvalues.size());
  if (n_components > std::min(nodes, eigenvalues.size())) file.refuse("n_components is too large");
  state.eigenvalues.assign(eigenvalues.begin(), eigenvalues.end());
  state.residuals.assign(residuals.begin(), residuals.end());
  state.vectors.rows = nodes;
  state.vectors.cols = n_components;
  state.vectors.values = read_bounded(file, "vectors", nodes * n_components);
  state.placed = file.buffer<std::uint8_t>("placed", nodes);

  const Affinity affinity = affinity_of(settings);
  state.takes_points = takes_points(affinity);
  if (affinity == Affinity::kLocalGaussian) {
    state.widths = read_bounded(file, "widths", nodes);
    if (*std::min_element(state.widths.begin(), state.widths.end()) < 0) file.refuse("widths holds a negative value");
  }
  if (state.takes_points || file.scalar<std::uint8_t>("has_points") != 0) {
    state.points = read_neighbor_index(file, "points");
    if (state.points->points().metric > NeighborMetric::kCosine) file.refuse("points.metric is unknown");
    if (state.points->rows() != nodes) file.refuse("points has the wrong shape");
  }
  if (file.scalar<std::uint8_t>("has_node_ids") != 0) {
    state.node_ids = file.ids("node_ids");
    if (state.node_ids->size() != nodes) file.refuse("node_ids has the wrong shape");
  }
  return state;
}

}  // namespace

ContainerWriter Codec<SpectralEmbedding>::encode(const SpectralEmbedding& model, const TextMap& annotations) {
  return encode_shared(model, annotations);
}

SpectralEmbedding Codec<SpectralEmbedding>::decode(const ContainerReader& file) {
  const auto settings = read_options<SpectralEmbeddingOptions>(file);
  return SpectralAccess::publish(decode_shared(file, settings, settings.n_components), settings);
}

ContainerWriter Codec<SpectralClustering>::encode(const SpectralClustering& model, const TextMap& annotations) {
  ContainerWriter file = encode_shared(model, annotations);
  file.add_buffer("labels", SpectralAccess::state(model).labels);
  add_value(file, "by_shares", SpectralAccess::state(model).by_shares);
  if (const double scale = SpectralAccess::state(model).weight_scale; scale > 0) file.add_scalar("weight_scale", scale);
  file.add_scalar("suggested_n_clusters", model.suggested_n_clusters());
  return file;
}

SpectralClustering Codec<SpectralClustering>::decode(const ContainerReader& file) {
  const auto settings = read_options<SpectralClusteringOptions>(file);
  SpectralState state = decode_shared(file, settings, *settings.n_components);
  const std::int64_t nodes = state.graph.nodes();
  state.labels = file.buffer<std::int32_t>("labels", nodes);
  read_value(file, "by_shares", state.by_shares);
  if (file.has("weight_scale")) state.weight_scale = file.scalar<double>("weight_scale");
  if (!std::isfinite(state.weight_scale) || state.weight_scale < 0) file.refuse("weight_scale is out of range");
  state.suggested_n_clusters = file.scalar<std::int64_t>("suggested_n_clusters");
  const std::int32_t highest = *std::max_element(state.labels.begin(), state.labels.end());
  bool in_range = highest >= 0 && highest < std::min(*settings.n_clusters, nodes);
  for (std::int64_t node = 0; node < nodes; ++node) {
    in_range = in_range && (state.placed[node] != 0 ? state.labels[node] >= 0 : state.labels[node] == kNoCluster);
  }
  if (!in_range) file.refuse("labels are out of range");
  const RunContext context;
  Run run(context);
  describe_clusters(settings, state, run);
  return SpectralAccess::publish(std::move(state), settings);
}

}  // namespace parlearn::detail
