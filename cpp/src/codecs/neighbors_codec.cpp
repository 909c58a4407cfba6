#include "codecs/neighbors_codec.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "neighbors/state.hpp"
#include "support/value_limits.hpp"

namespace parlearn::detail {
namespace {

constexpr const char* kPoints = "points";

std::int64_t read_extent(const ContainerReader& file, const std::string& name) {
  const auto extent = file.scalar<std::int64_t>(name);
  if (extent < 1 || extent >= std::numeric_limits<std::int32_t>::max()) file.refuse(name + " is out of range");
  return extent;
}

void read_sparse(const ContainerReader& file, const std::string& name, StoredPoints& points) {
  points.indices = file.buffer<std::int32_t>(name + ".indices");
  points.doubles = file.buffer<double>(name + ".float64", points.indices.size());
  points.offsets = file.offsets(name + ".offsets", points.indices.size());
  if (points.offsets.size() != points.rows + 1) file.refuse(name + ".offsets has the wrong shape");
  if (points.metric == NeighborMetric::kPrecomputed) {
    const auto is_point = [&](std::int32_t col) { return col >= 0 && col < points.cols; };
    if (!std::all_of(points.indices.begin(), points.indices.end(), is_point))
      file.refuse(name + ".indices are out of range");
    return;
  }
  if (!std::all_of(points.doubles.begin(), points.doubles.end(), [](double value) { return std::isnormal(value); })) {
    file.refuse(name + ".float64 holds a value that is zero or not finite");
  }
  check_columns(file, name + ".indices", points.offsets, points.indices, points.cols);
}

void check_metric(const ContainerReader& file, const std::string& name, const StoredPoints& points) {
  try {
    check_minkowski(points.p, points.w);
    check_layout(points.metric, points.w, points.view());
    if (takes_distances(points.metric)) {
      NeighborSearchOptions options;
      options.metric = name_of(points.metric);
      const RunContext context;
      Run run(context);
      check_points(points.view(), options, run);
    }
  } catch (const std::invalid_argument& error) {
    file.refuse(name + " do not suit their metric: " + error.what());
  }
}

// Gives the settings, with the Minkowski distance's parameters, and the index.
template <class Options>
std::pair<Options, NeighborsAccess::Index> read_search(const ContainerReader& file) {
  auto settings = read_options<Options>(file);
  auto index = read_neighbor_index(file, kPoints);
  if (settings.metric == name_of(NeighborMetric::kMinkowski)) {
    const StoredPoints& points = index->points();
    settings.p = points.metric == NeighborMetric::kManhattan ? 1 : points.p;
    if (points.metric == NeighborMetric::kChebyshev) settings.p = HUGE_VAL;
    settings.w = points.w;
  }
  return {std::move(settings), std::move(index)};
}

template <class Model>
ContainerWriter start_model(const Model& model, const NearestNeighbors& search, const TextMap& annotations) {
  ContainerWriter file = start_file(model.settings(), annotations);
  add_neighbor_index(file, kPoints, NeighborsAccess::index(search));
  return file;
}

}  // namespace

void add_neighbor_index(ContainerWriter& file, const std::string& name, const NeighborIndex& index) {
  const StoredPoints& points = index.points();
  file.add_metadata(name + ".metric", name_of(points.metric));
  file.add_scalar<std::uint8_t>(name + ".tree", index.uses_tree() ? 1 : 0);
  if (points.metric == NeighborMetric::kMinkowski) {
    file.add_scalar(name + ".p", points.p);
    file.add_vector(name + ".w", points.w);
  }
  file.add_scalar(name + ".rows", points.rows);
  file.add_scalar(name + ".cols", points.cols);
  points.floats.empty() ? file.add_buffer(name + ".float64", points.doubles)
                        : file.add_buffer(name + ".float32", points.floats);
  if (!points.is_sparse()) return;
  file.add_buffer(name + ".offsets", points.offsets);
  file.add_buffer(name + ".indices", points.indices);
}

std::shared_ptr<const NeighborIndex> read_neighbor_index(const ContainerReader& file, const std::string& name) {
  StoredPoints points;
  try {
    points.metric = neighbor_metric(file.metadata(name + ".metric"));
  } catch (const std::invalid_argument&) {
    file.refuse(name + ".metric is unknown");
  }
  if (points.metric == NeighborMetric::kMinkowski) {
    points.p = file.scalar<double>(name + ".p");
    const Buffer<double> w = file.buffer<double>(name + ".w");
    points.w.assign(w.begin(), w.end());
  }
  points.rows = read_extent(file, name + ".rows");
  points.cols = read_extent(file, name + ".cols");
  if (file.has(name + ".offsets")) {
    read_sparse(file, name, points);
  } else if (file.has(name + ".float32")) {
    points.floats = file.buffer<float>(name + ".float32", points.rows * points.cols);
  } else {
    points.doubles = file.buffer<double>(name + ".float64", points.rows * points.cols);
  }
  check_metric(file, name, points);
  if (!takes_distances(points.metric)) {
    check_sizes<float>(file, name + ".float32", points.floats, kMaxValue);
    // Repeated entries of a sparse row were added up.
    check_sizes<double>(file, name + ".float64", points.doubles, points.is_sparse() ? 1e10 * kMaxValue : kMaxValue);
  }
  const bool uses_tree = file.scalar<std::uint8_t>(name + ".tree") != 0;
  return std::make_shared<NeighborIndex>(std::move(points), uses_tree ? "kd_tree" : "brute");
}

ContainerWriter Codec<NearestNeighbors>::encode(const NearestNeighbors& model, const TextMap& annotations) {
  return start_model(model, model, annotations);
}

NearestNeighbors Codec<NearestNeighbors>::decode(const ContainerReader& file) {
  auto [settings, index] = read_search<NearestNeighborsOptions>(file);
  return NeighborsAccess::publish(settings, std::move(index));
}

ContainerWriter Codec<KNeighborsTransformer>::encode(const KNeighborsTransformer& model, const TextMap& annotations) {
  return start_model(model, model.search(), annotations);
}

KNeighborsTransformer Codec<KNeighborsTransformer>::decode(const ContainerReader& file) {
  auto [settings, index] = read_search<KNeighborsTransformerOptions>(file);
  return NeighborsAccess::publish(settings, std::move(index));
}

ContainerWriter Codec<KNeighborsClassifier>::encode(const KNeighborsClassifier& model, const TextMap& annotations) {
  ContainerWriter file = start_model(model, model.search(), annotations);
  const NeighborLabels& labels = NeighborsAccess::labels(model);
  file.add_buffer("classes.values", labels.classes);
  file.add_buffer("classes.offsets", labels.offsets);
  file.add_buffer("labels", labels.codes);
  return file;
}

KNeighborsClassifier Codec<KNeighborsClassifier>::decode(const ContainerReader& file) {
  auto [settings, index] = read_search<KNeighborsClassifierOptions>(file);
  NeighborLabels labels;
  labels.classes = file.buffer<std::int64_t>("classes.values");
  labels.offsets = file.offsets("classes.offsets", labels.classes.size());
  const std::int64_t n_outputs = labels.n_outputs();
  if (n_outputs < 1) file.refuse("classes.offsets has the wrong shape");
  labels.codes = file.buffer<std::int32_t>("labels", index->rows() * n_outputs);
  for (std::int64_t output = 0; output < n_outputs; ++output) {
    const Span<const std::int64_t> classes = labels.classes_of(output);
    if (!ascends(classes)) file.refuse("classes.values are out of order");
    for (std::int64_t at = output; at < labels.codes.size(); at += n_outputs) {
      if (labels.codes[at] < 0 || labels.codes[at] >= classes.size()) file.refuse("labels are out of range");
    }
  }
  return NeighborsAccess::publish(settings, std::move(index), std::move(labels));
}

ContainerWriter Codec<KNeighborsRegressor>::encode(const KNeighborsRegressor& model, const TextMap& annotations) {
  ContainerWriter file = start_model(model, model.search(), annotations);
  file.add_buffer("targets", NeighborsAccess::targets(model).values);
  return file;
}

KNeighborsRegressor Codec<KNeighborsRegressor>::decode(const ContainerReader& file) {
  auto [settings, index] = read_search<KNeighborsRegressorOptions>(file);
  NeighborTargets targets{file.buffer<double>("targets")};
  if (targets.values.empty() || targets.values.size() % index->rows() != 0) file.refuse("targets has the wrong shape");
  check_sizes<double>(file, "targets", targets.values, kMaxValue);
  return NeighborsAccess::publish(settings, std::move(index), std::move(targets));
}

}  // namespace parlearn::detail
