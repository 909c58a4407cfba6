#include "codecs/kmeans_codec.hpp"

#include <algorithm>
#include <utility>

#include "cluster/centers.hpp"
#include "container/settings_codec.hpp"

namespace parlearn::detail {
namespace {

template <class Model>
ContainerWriter write_clustering(const Model& model, const TextMap& annotations) {
  const Clustering& state = ClusteringAccess::state(model);
  ContainerWriter file = start_file(model.settings(), annotations);
  file.add_vector("centers", state.centers);
  file.add_vector("labels", state.labels);
  file.add_scalar("inertia", state.inertia);
  file.add_scalar("n_iter", state.n_iter);
  file.add_metadata("solver", state.solver);
  add_history(file, state.history);
  return file;
}

template <class Options>
Clustering read_clustering(const ContainerReader& file, const Options& settings) {
  const std::int64_t count = settings.n_clusters;
  const Buffer<double> centers = file.buffer<double>("centers");
  if (centers.empty() || centers.size() % count != 0) file.refuse("centers has the wrong size");
  Clustering state;
  state.metric = settings.metric;
  state.n_features = centers.size() / count;
  try {
    state.centers = checked_centers({centers.data(), count, state.n_features}, count, state.n_features,
                                    center_metric(state.metric), "centers")
                        .values;
    const Buffer<std::int32_t> labels = file.buffer<std::int32_t>("labels");
    state = with_labels(state, labels);
  } catch (const std::invalid_argument& error) {
    file.refuse(error.what());
  }
  state.inertia = file.scalar<double>("inertia");
  state.n_iter = file.scalar<std::int32_t>("n_iter");
  state.solver = file.metadata("solver");
  state.history = read_history(file);
  return state;
}

}  // namespace

ContainerWriter Codec<KMeans>::encode(const KMeans& model, const TextMap& annotations) {
  return write_clustering(model, annotations);
}

KMeans Codec<KMeans>::decode(const ContainerReader& file) {
  const auto settings = read_options<KMeansOptions>(file);
  return ClusteringAccess::publish(read_clustering(file, settings), settings);
}

ContainerWriter Codec<MiniBatchKMeans>::encode(const MiniBatchKMeans& model, const TextMap& annotations) {
  const StreamState& stream = ClusteringAccess::stream(model);
  ContainerWriter file = write_clustering(model, annotations);
  file.add_vector("counts", stream.counts);
  file.add_scalar("n_steps", stream.n_steps);
  file.add_scalar("n_placed", stream.n_placed);
  file.add_scalar("since_reassign", stream.since_reassign);
  return file;
}

MiniBatchKMeans Codec<MiniBatchKMeans>::decode(const ContainerReader& file) {
  const auto settings = read_options<MiniBatchKMeansOptions>(file);
  Clustering state = read_clustering(file, settings);
  const Buffer<double> counts = file.buffer<double>("counts", settings.n_clusters);
  check_sizes<double>(file, "counts", counts, 1e100);
  StreamState stream{{counts.begin(), counts.end()},
                     file.scalar<std::int64_t>("n_steps"),
                     file.scalar<std::int64_t>("n_placed"),
                     file.scalar<std::int64_t>("since_reassign")};
  const auto is_count = [](std::int64_t value) { return value >= 0 && value < (std::int64_t{1} << 62); };
  if (*std::min_element(counts.begin(), counts.end()) < 0 || !is_count(stream.n_steps) ||
      !is_count(stream.since_reassign) || stream.n_placed < 1 || stream.n_placed > settings.n_clusters) {
    file.refuse("its counts are out of range");
  }
  return ClusteringAccess::publish(std::move(state), settings, std::move(stream));
}

}  // namespace parlearn::detail
