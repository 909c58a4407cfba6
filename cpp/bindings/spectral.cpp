#include <optional>

#include "codecs/spectral_codec.hpp"
#include "models.hpp"
#include "spectral/fit.hpp"
#include "spectral/state.hpp"

namespace parlearn::bindings {
namespace {

template <class Real>
py::object copy_of_rows(MatrixView<const Real> rows) {
  return Array<Real>({rows.rows(), rows.cols()}, rows.data());
}

// In the order that SciPy takes them.
template <class Parts>
py::object copy_of_sparse(const detail::Buffer<double>& values, const Parts& parts) {
  return py::make_tuple(copy_of_span<double>(values), copy_of_span<std::int32_t>(parts.indices),
                        copy_of_span<std::int64_t>(parts.offsets));
}

py::object spectral_points(const SpectralModel& model) {
  const auto& index = detail::SpectralAccess::state(model).points;
  if (!index) return py::none();
  const detail::StoredPoints& points = index->points();
  if (points.is_sparse()) return copy_of_sparse(points.doubles, points);
  if (points.floats.empty()) return copy_of_rows<double>({points.doubles.data(), points.rows, points.cols});
  return copy_of_rows<float>({points.floats.data(), points.rows, points.cols});
}

template <class Options>
auto fit_spectral_model(const HeldFeatures& matrix, const Options& options, const std::optional<IdMap>& node_ids,
                        const std::optional<HeldFeatures>& kernel_points, int n_jobs, const py::object& on_progress) {
  detail::SpectralInput input{matrix.matrix, node_ids, std::nullopt};
  if (kernel_points) input.kernel_points = kernel_points->matrix;
  const RunContext context = make_context(n_jobs, on_progress);
  return without_gil([&] {
    detail::Run run(context);
    return detail::fit_spectral(input, options, run);
  });
}

template <class Model, class Options>
py::class_<Model> bind_spectral_model(py::module_& module, const char* name, const char* options_name) {
  using detail::SpectralAccess;
  bind_options<Options>(module, options_name);
  const auto n_features = [](const Model& model) {
    const auto& points = SpectralAccess::state(model).points;
    return points ? points->cols() : model.n_samples();
  };
  const auto graph = [](const Model& model) {
    const detail::Weights& weights = SpectralAccess::state(model).graph;
    return copy_of_sparse(weights.values, weights);
  };
  return bind_model<Model>(module, name)
      .def_static("fit", &fit_spectral_model<Options>)
      .def_property_readonly("n_samples", &Model::n_samples)
      .def_property_readonly("n_features", n_features)
      .def_property_readonly("embedding", [](const Model& model) { return copy_of_rows(model.embedding()); })
      .def_property_readonly("eigenvalues", [](const Model& model) { return copy_of_span(model.eigenvalues()); })
      .def_property_readonly("residuals", [](const Model& model) { return copy_of_span(model.residuals()); })
      .def_property_readonly("converged", &Model::converged)
      .def_property_readonly("n_iter", &Model::n_iter)
      .def_property_readonly("report", &Model::report)
      .def_property_readonly("node_ids", &Model::node_ids, py::return_value_policy::copy)
      .def_property_readonly("graph", graph)
      .def_property_readonly("points", [](const Model& model) { return spectral_points(model); });
}

Array<double> embed_rows(const SpectralEmbedding& model, const HeldFeatures& rows, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return to_array(without_gil([&] { return model.transform(rows.matrix, context); }));
}

Indices label_spectral_rows(const SpectralClustering& model, const HeldFeatures& rows, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return to_array(without_gil([&] { return model.predict(rows.matrix, context); }));
}

}  // namespace

void bind_spectral(py::module_& module) {
  py::class_<GraphReport>(module, "GraphReport")
      .def_readonly("symmetrized", &GraphReport::symmetrized)
      .def_readonly("n_connected", &GraphReport::n_connected)
      .def_readonly("n_small", &GraphReport::n_small)
      .def_readonly("n_small_nodes", &GraphReport::n_small_nodes)
      .def_readonly("n_grouped", &GraphReport::n_grouped)
      .def_readonly("fragile", &GraphReport::fragile);
  bind_spectral_model<SpectralEmbedding, SpectralEmbeddingOptions>(module, "SpectralEmbedding",
                                                                   "SpectralEmbeddingOptions")
      .def("transform", &embed_rows);
  bind_spectral_model<SpectralClustering, SpectralClusteringOptions>(module, "SpectralClustering",
                                                                     "SpectralClusteringOptions")
      .def_property_readonly("labels", [](const SpectralClustering& model) { return copy_of_span(model.labels()); })
      .def_property_readonly("suggested_n_clusters", &SpectralClustering::suggested_n_clusters)
      .def_property_readonly("weight_scale", &SpectralClustering::weight_scale)
      .def("predict", &label_spectral_rows);
}

}  // namespace parlearn::bindings
