#include <optional>

#include "codecs/kmeans_codec.hpp"
#include "models.hpp"

namespace parlearn::bindings {
namespace {
namespace kmeans {

using Doubles = std::optional<Array<double>>;

RealSpan weights_of(const Doubles& weights) { return weights ? RealSpan(span_of(*weights)) : RealSpan(); }

ClusterExtras extras_of(const Doubles& weights, const Doubles& centers) {
  return {weights_of(weights), centers ? matrix_of(*centers) : MatrixView<const double>()};
}

KMeans fit_part(const HeldFeatures& points, const KMeansOptions& options, const Doubles& weights,
                const Doubles& centers, int n_jobs, const py::object& on_progress, const std::optional<Group>& group) {
  const ClusterExtras extras = extras_of(weights, centers);
  const RunContext context = make_context(n_jobs, on_progress);
  detail::Transport* transport = transport_of(group);
  return without_gil([&] { return detail::fit_kmeans_part(transport, points.matrix, options, context, extras); });
}

template <auto Fit>
MiniBatchKMeans fit_batches(const HeldFeatures& points, const MiniBatchKMeansOptions& options, const Doubles& weights,
                            const Doubles& centers, int n_jobs, const py::object& on_progress) {
  const ClusterExtras extras = extras_of(weights, centers);
  const RunContext context = make_context(n_jobs, on_progress);
  return without_gil([&] { return Fit(points.matrix, options, context, extras); });
}

MiniBatchKMeans partial_fit(const MiniBatchKMeans& model, const HeldFeatures& points, const Doubles& weights,
                            int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return without_gil([&] { return model.partial_fit(points.matrix, weights_of(weights), context); });
}

Indices plus_plus(const HeldFeatures& points, std::int64_t n_clusters, std::uint64_t seed, const Doubles& weights,
                  std::optional<int> n_trials, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return to_array(without_gil(
      [&] { return kmeans_plusplus(points.matrix, n_clusters, seed, weights_of(weights), n_trials, context); }));
}

template <class Model>
Array<double> centers(const py::object& model) {
  return matrix_view(model, model.cast<const Model&>().cluster_centers());
}

template <class Model>
Model with_labels(const Model& model, const Indices& labels) {
  using Access = detail::ClusteringAccess;
  return Access::with_state(model, detail::with_labels(Access::state(model), span_of(labels)));
}

template <class Model>
Indices predict(const Model& model, const HeldFeatures& points, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return to_array(without_gil([&] { return model.predict(points.matrix, context); }));
}

template <class Model, class Real>
void transform(const Model& model, const HeldFeatures& points, Array<Real>& out, int n_jobs) {
  const MatrixView<Real> view(out.mutable_data(), out.shape(0), out.shape(1));
  const RunContext context = make_context(n_jobs);
  without_gil([&] { model.transform(points.matrix, view, context); });
}

template <class Model>
double score(const Model& model, const HeldFeatures& points, const Doubles& weights, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return without_gil([&] { return model.score(points.matrix, weights_of(weights), context); });
}

template <class Model>
py::class_<Model> bind_centers(py::module_& module, const char* name) {
  return bind_model<Model>(module, name)
      .def_property_readonly("centers", &centers<Model>)
      .def_property_readonly("n_features", [](const Model& model) { return model.n_features(); })
      .def_property_readonly("labels", [](const Model& model) { return copy_of_span(model.labels()); })
      .def_property_readonly("inertia", [](const Model& model) { return model.inertia(); })
      .def_property_readonly("n_iter", [](const Model& model) { return model.n_iter(); })
      .def_property_readonly("solver", [](const Model& model) { return model.solver(); })
      .def_property_readonly("history", [](const Model& model) { return to_list(model.history()); })
      .def("with_centers",
           [](const Model& model, const Array<double>& values) { return model.with_centers(matrix_of(values)); })
      .def("with_labels", &with_labels<Model>)
      .def("predict", &predict<Model>)
      .def("transform", &transform<Model, double>, py::arg(), py::arg().noconvert(), py::arg())
      .def("transform", &transform<Model, float>, py::arg(), py::arg().noconvert(), py::arg())
      .def("score", &score<Model>);
}

}  // namespace kmeans
}  // namespace

void bind_kmeans(py::module_& module) {
  bind_options<KMeansOptions>(module, "KMeansOptions");
  kmeans::bind_centers<KMeans>(module, "KMeans");
  module.def("fit_kmeans", &kmeans::fit_part);
  module.def("kmeans_plusplus", &kmeans::plus_plus);

  bind_options<MiniBatchKMeansOptions>(module, "MiniBatchKMeansOptions");
  kmeans::bind_centers<MiniBatchKMeans>(module, "MiniBatchKMeans")
      .def_property_readonly("n_steps", &MiniBatchKMeans::n_steps)
      .def("with_settings", &detail::ClusteringAccess::with_settings)
      .def("partial_fit", &kmeans::partial_fit);
  module.def("fit_mini_batch_kmeans", &kmeans::fit_batches<&fit_mini_batch_kmeans>);
  module.def("start_mini_batch_kmeans", &kmeans::fit_batches<&start_mini_batch_kmeans>);
}

}  // namespace parlearn::bindings
