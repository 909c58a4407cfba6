#include "codecs/neighbors_codec.hpp"
#include "models.hpp"
#include "neighbors/state.hpp"

namespace parlearn::bindings {
namespace {
namespace neighbors {

// Calls work(context) without the GIL.
template <class Work>
auto with_context(int n_jobs, const Work& work) {
  const RunContext context = make_context(n_jobs);
  return without_gil([&] { return work(context); });
}

// A getter of an array that shares the storage of one of the lists.
template <class T>
auto shared_list(std::vector<T> Neighbors::* list) {
  return [list](const py::object& owner) {
    const auto& found = owner.cast<const Neighbors&>();
    return Array<T>({found.n_queries, found.n_neighbors}, (found.*list).data(), owner);
  };
}

Neighbors nearest(const NearestNeighbors& model, const std::optional<HeldFeatures>& queries, std::int64_t k,
                  int n_jobs) {
  return with_context(n_jobs, [&](const RunContext& context) {
    return queries ? model.kneighbors(queries->matrix, k, context) : model.kneighbors_of_points(k, context);
  });
}

py::tuple within(const NearestNeighbors& model, const std::optional<HeldFeatures>& queries, const Array<double>& radii,
                 int n_jobs) {
  const Span<const double> radius = span_of(radii);
  RadiusNeighbors found = with_context(n_jobs, [&](const RunContext& context) {
    return queries ? model.radius_neighbors(queries->matrix, radius, context)
                   : model.radius_neighbors_of_points(radius, context);
  });
  return py::make_tuple(to_array(std::move(found.distances)), to_array(std::move(found.indices)),
                        to_array(std::move(found.offsets)));
}

// An array, or the parts of a sparse matrix in the order that SciPy takes them.
py::object points_of(const NearestNeighbors& model) {
  const detail::StoredPoints& points = detail::NeighborsAccess::index(model).points();
  if (points.is_sparse()) {
    return py::make_tuple(copy_of_span<double>(points.doubles), copy_of_span<std::int32_t>(points.indices),
                          copy_of_span<std::int64_t>(points.offsets));
  }
  if (points.floats.empty()) return Array<double>({points.rows, points.cols}, points.doubles.data());
  return Array<float>({points.rows, points.cols}, points.floats.data());
}

Array<double> weights_of(const Neighbors& found, const std::string& weights, int n_jobs) {
  return to_array(with_context(n_jobs, [&](const auto& context) { return neighbor_weights(found, weights, context); }));
}

template <class Model>
auto predict(const Model& model, const Neighbors& found, const Array<double>& weights, int n_jobs) {
  const Span<const double> values = span_of(weights);
  return to_array(with_context(n_jobs, [&](const auto& context) { return model.predict(found, values, context); }));
}

py::list predict_proba(const KNeighborsClassifier& model, const Neighbors& found, const Array<double>& weights,
                       int n_jobs) {
  const Span<const double> values = span_of(weights);
  py::list tables;
  for (auto& table :
       with_context(n_jobs, [&](const auto& context) { return model.predict_proba(found, values, context); })) {
    tables.append(to_array(std::move(table)));
  }
  return tables;
}

Array<std::int64_t> classes(const KNeighborsClassifier& model, std::int64_t output) {
  return copy_of_span(model.classes(output));
}

NearestNeighbors fit_search(const HeldFeatures& points, const NearestNeighborsOptions& options, int n_jobs) {
  return with_context(n_jobs,
                      [&](const auto& context) { return fit_nearest_neighbors(points.matrix, options, context); });
}

KNeighborsTransformer fit_transformer(const HeldFeatures& points, const KNeighborsTransformerOptions& options,
                                      int n_jobs) {
  return with_context(n_jobs,
                      [&](const auto& context) { return fit_kneighbors_transformer(points.matrix, options, context); });
}

template <class Options>
void bind_search_options(py::module_& module, const char* name) {
  bind_options<Options>(module, name);
  py::class_<Options>(module.attr(name)).def_readwrite("p", &Options::p).def_readwrite("w", &Options::w);
}

template <class Model, class Options, class Value>
void bind_fit(py::module_& module, const char* name,
              Model (*fit)(const FeatureMatrix&, MatrixView<const Value>, const Options&, const RunContext&)) {
  module.def(name, [fit](const HeldFeatures& points, const Array<Value>& y, const Options& options, int n_jobs) {
    const MatrixView<const Value> outputs = matrix_of(y);
    return with_context(n_jobs, [&](const auto& context) { return fit(points.matrix, outputs, options, context); });
  });
}

template <class Model>
py::class_<Model> bind_predictor(py::module_& module, const char* name) {
  return bind_model<Model>(module, name)
      .def_property_readonly("search", &Model::search)
      .def_property_readonly("n_features", &Model::n_features)
      .def_property_readonly("n_outputs", &Model::n_outputs)
      .def("predict", &predict<Model>);
}

}  // namespace neighbors
}  // namespace

void bind_neighbors(py::module_& module) {
  py::class_<Neighbors>(module, "Neighbors")
      .def_property_readonly("indices", neighbors::shared_list(&Neighbors::indices))
      .def_property_readonly("distances", neighbors::shared_list(&Neighbors::distances))
      .def("weights", &neighbors::weights_of);

  neighbors::bind_search_options<NearestNeighborsOptions>(module, "NearestNeighborsOptions");
  bind_model<NearestNeighbors>(module, "NearestNeighbors")
      .def_property_readonly("n_samples", &NearestNeighbors::n_samples)
      .def_property_readonly("n_features", &NearestNeighbors::n_features)
      .def_property_readonly("solver", &NearestNeighbors::solver)
      .def("points", &neighbors::points_of)
      .def("nearest", &neighbors::nearest)
      .def("within", &neighbors::within);
  module.def("fit_nearest_neighbors", &neighbors::fit_search);

  neighbors::bind_search_options<KNeighborsTransformerOptions>(module, "KNeighborsTransformerOptions");
  bind_model<KNeighborsTransformer>(module, "KNeighborsTransformer")
      .def_property_readonly("search", &KNeighborsTransformer::search)
      .def_property_readonly("n_features", &KNeighborsTransformer::n_features);
  module.def("fit_kneighbors_transformer", &neighbors::fit_transformer);

  neighbors::bind_search_options<KNeighborsClassifierOptions>(module, "KNeighborsClassifierOptions");
  neighbors::bind_predictor<KNeighborsClassifier>(module, "KNeighborsClassifier")
      .def("classes", &neighbors::classes)
      .def("predict_proba", &neighbors::predict_proba);
  neighbors::bind_fit(module, "fit_kneighbors_classifier", &fit_kneighbors_classifier);

  neighbors::bind_search_options<KNeighborsRegressorOptions>(module, "KNeighborsRegressorOptions");
  neighbors::bind_predictor<KNeighborsRegressor>(module, "KNeighborsRegressor");
  neighbors::bind_fit(module, "fit_kneighbors_regressor", &fit_kneighbors_regressor);
}

}  // namespace parlearn::bindings
