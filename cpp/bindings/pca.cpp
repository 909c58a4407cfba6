#include <optional>
#include <type_traits>

#include "codecs/decomposition_codec.hpp"
#include "models.hpp"

namespace parlearn::bindings {
namespace {
namespace pca {

using Access = detail::DecompositionAccess;

template <class Real>
MatrixView<Real> writable(Array<Real>& out) {
  return {out.mutable_data(), out.shape(0), out.shape(1)};
}

// A read-only view of the components that keeps its model alive.
py::array_t<double> components(const py::object& model) {
  const MatrixView<double> axes = Access::state(model.cast<const ComponentModel&>()).axes;
  constexpr std::int64_t kBytes = sizeof(double);
  py::array_t<double> view({axes.cols(), axes.rows()}, {kBytes, kBytes * axes.stride()}, axes.data(), model);
  view.attr("setflags")(false);
  return view;
}

template <class Model, Span<const double> (Model::*Get)() const>
Array<double> copy_of(const Model& model) {
  return copy_of_span((model.*Get)());
}

// The same with contiguous rows, which the model then keeps too.
Array<double> component_rows(const py::object& model) {
  return matrix_view(model, model.cast<const ComponentModel&>().components());
}

// The model with other values for its attributes, by their names.
template <class Model, class Options>
Model with_parts(const py::dict& parts, const detail::Decomposition& old, const Options& settings) {
  constexpr bool kHasMean = std::is_same_v<Model, PCA>;
  const auto values = [&](const char* name) {
    const auto array = parts[name].cast<Array<double>>();
    return std::vector<double>(array.data(), array.data() + array.size());
  };
  detail::Decomposition state;
  state.singular_values = values("singular_values_");
  state.explained_variance = values("explained_variance_");
  state.explained_variance_ratio = values("explained_variance_ratio_");
  if (kHasMean) {
    state.mean = values("mean_");
    state.noise_variance = values("noise_variance_").at(0);
  }
  state.n_samples = old.n_samples;
  state.solver = old.solver;
  state.converged = old.converged;
  state.history = old.history;
  const auto rows = parts["components_"].cast<Array<double>>();
  detail::complete_decomposition(state, matrix_of(rows), kHasMean);
  return Access::publish(std::move(state), settings);
}

template <class Model>
Model edited(const Model& model, const py::dict& parts) {
  return with_parts<Model>(parts, Access::state(model), model.settings());
}

// A model that no fit made.
template <class Model, class Options>
Model assigned(const py::dict& parts) {
  detail::Decomposition record;
  record.n_samples = 1;
  record.solver = "assigned";
  record.converged = true;
  return with_parts<Model>(parts, record, Options{});
}

void covariance(const PCA& model, Array<double>& out, bool inverts, int n_jobs) {
  const MatrixView<double> view = writable(out);
  const RunContext context = make_context(n_jobs);
  without_gil([&] { inverts ? model.precision(view, context) : model.covariance(view, context); });
}

Array<double> score_samples(const PCA& model, const HeldFeatures& rows, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return to_array(without_gil([&] { return model.score_samples(rows.matrix, context); }));
}

PCA fit_part(const HeldFeatures& rows, const PCAOptions& options, int n_jobs, const py::object& on_progress,
             const std::optional<Group>& group) {
  const RunContext context = make_context(n_jobs, on_progress);
  detail::Transport* transport = transport_of(group);
  return without_gil([&] { return detail::fit_pca_part(transport, rows.matrix, options, context); });
}

TruncatedSVD fit_svd(const HeldFeatures& rows, const TruncatedSVDOptions& options, int n_jobs,
                     const py::object& on_progress) {
  const RunContext context = make_context(n_jobs, on_progress);
  return without_gil([&] { return fit_truncated_svd(rows.matrix, options, context); });
}

}  // namespace pca
}  // namespace

void bind_pca(py::module_& module) {
  using Base = ComponentModel;
  py::class_<Base>(module, "ComponentModel")
      .def_property_readonly("n_components", &Base::n_components)
      .def_property_readonly("n_features", &Base::n_features)
      .def_property_readonly("components", &pca::components)
      .def_property_readonly("singular_values", &pca::copy_of<Base, &Base::singular_values>)
      .def_property_readonly("explained_variance", &pca::copy_of<Base, &Base::explained_variance>)
      .def_property_readonly("explained_variance_ratio", &pca::copy_of<Base, &Base::explained_variance_ratio>)
      .def_property_readonly("solver", &Base::solver)
      .def_property_readonly("converged", &Base::converged)
      .def_property_readonly("history", [](const Base& model) { return to_list(model.history()); })
      .def_property_readonly("component_rows", &pca::component_rows);

  bind_options<PCAOptions>(module, "PCAOptions");
  bind_model<PCA, Base>(module, "PCA")
      .def_property_readonly("mean", &pca::copy_of<PCA, &PCA::mean>)
      .def_property_readonly("noise_variance", &PCA::noise_variance)
      .def_property_readonly("n_samples", &PCA::n_samples)
      .def("edited", &pca::edited<PCA>)
      .def_static("assigned", &pca::assigned<PCA, PCAOptions>)
      .def("with_whiten", &pca::Access::with_whiten)
      .def("covariance", &pca::covariance, py::arg().noconvert(), py::arg(), py::arg())
      .def("score_samples", &pca::score_samples);
  module.def("fit_pca", &pca::fit_part);

  bind_options<TruncatedSVDOptions>(module, "TruncatedSVDOptions");
  bind_model<TruncatedSVD, Base>(module, "TruncatedSVD")
      .def("edited", &pca::edited<TruncatedSVD>)
      .def_static("assigned", &pca::assigned<TruncatedSVD, TruncatedSVDOptions>);
  module.def("fit_truncated_svd", &pca::fit_svd);
}

}  // namespace parlearn::bindings
