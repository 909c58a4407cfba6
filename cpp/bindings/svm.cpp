#include "codecs/kernel_svm_codec.hpp"
#include "codecs/svm_codec.hpp"
#include "linear.hpp"

namespace parlearn::bindings {
namespace {
namespace svm {

template <class Model, class T>
auto vector_getter(Span<const T> (Model::*get)() const) {
  return [get](const py::object& model) {
    const Span<const T> values = (model.cast<const Model&>().*get)();
    return model_view(model, values.data(), {values.size()});
  };
}

// An array, or the values, indices and offsets of sparse rows.
py::object support_vectors(const py::object& model) {
  const FeatureMatrix vectors = model.cast<const KernelSVM&>().support_vectors();
  if (const auto* rows = std::get_if<SparseView>(&vectors.view())) {
    return py::make_tuple(model_view(model, rows->values.doubles(), {rows->values.size()}),
                          model_view(model, rows->indices.int32s(), {rows->indices.size()}),
                          model_view(model, rows->offsets.int64s(), {rows->offsets.size()}));
  }
  const auto* dense = std::get_if<MatrixView<const double>>(&vectors.view());
  return matrix_view(model, dense != nullptr ? *dense : MatrixView<const double>());
}

Array<double> coef(const py::object& self, int n_jobs) {
  const auto& model = self.cast<const KernelSVM&>();
  const RunContext context = make_context(n_jobs);
  return matrix_view(self, without_gil([&] { return model.coef(context); }));
}

// Gives a flat array.
template <class Model, class T>
auto predictor(std::vector<T> (Model::*predict)(const FeatureMatrix&, const RunContext&) const) {
  return [predict](const Model& model, const HeldFeatures& rows, int n_jobs) {
    const RunContext context = make_context(n_jobs);
    return to_array(without_gil([&] { return (model.*predict)(rows.matrix, context); }));
  };
}

SVC fit_classifier(const HeldFeatures& rows, const Array<std::int64_t>& labels, const SVCOptions& options,
                   const HeldLinearExtras& held, int n_jobs, const py::object& on_progress) {
  const RunContext context = make_context(n_jobs, on_progress);
  const SVCExtras extras{held.extras.sample_weight, held.extras.class_weight};
  const auto y = span_of(labels);
  return without_gil([&] { return fit_svc(rows.matrix, y, options, context, extras); });
}

SVR fit_regressor(const HeldFeatures& rows, const Array<double>& targets, const SVROptions& options,
                  const HeldLinearExtras& held, int n_jobs, const py::object& on_progress) {
  const RunContext context = make_context(n_jobs, on_progress);
  const auto y = span_of(targets);
  return without_gil([&] { return fit_svr(rows.matrix, y, options, context, held.extras.sample_weight); });
}

}  // namespace svm
}  // namespace

void bind_svm(py::module_& module) {
  bind_linear<LinearSVC>(module, "LinearSVC", "LinearSVCOptions");
  bind_linear_fit(module, "fit_linear_svc", &detail::fit_linear_svc_part);

  py::class_<KernelSVM>(module, "KernelSVM")
      .def_property_readonly("n_features", &KernelSVM::n_features)
      .def_property_readonly("n_samples", &KernelSVM::n_samples)
      .def_property_readonly("converged", &KernelSVM::converged)
      .def_property_readonly("support", svm::vector_getter(&KernelSVM::support))
      .def_property_readonly("n_support", svm::vector_getter(&KernelSVM::n_support))
      .def_property_readonly("intercept", svm::vector_getter(&KernelSVM::intercept))
      .def_property_readonly("n_iter", svm::vector_getter(&KernelSVM::n_iter))
      .def_property_readonly("support_vectors", &svm::support_vectors)
      .def_property_readonly(
          "dual_coef",
          [](const py::object& model) { return matrix_view(model, model.cast<const KernelSVM&>().dual_coef()); })
      .def("coef", &svm::coef);
  bind_options<SVCOptions>(module, "SVCOptions");
  bind_model<SVC, KernelSVM>(module, "SVC")
      .def_property_readonly("classes", svm::vector_getter(&SVC::classes))
      .def_property_readonly("class_weight", svm::vector_getter(&SVC::class_weight))
      .def_property_readonly("prob_a", svm::vector_getter(&SVC::prob_a))
      .def_property_readonly("prob_b", svm::vector_getter(&SVC::prob_b))
      .def("with_decisions", &SVC::with_decisions)
      .def("predict", svm::predictor(&SVC::predict))
      .def("decision_function", svm::predictor(&SVC::decision_function))
      .def("predict_proba", svm::predictor(&SVC::predict_proba));
  bind_options<SVROptions>(module, "SVROptions");
  bind_model<SVR, KernelSVM>(module, "SVR").def("predict", svm::predictor(&SVR::predict));
  module.def("fit_svc", &svm::fit_classifier);
  module.def("fit_svr", &svm::fit_regressor);
}

}  // namespace parlearn::bindings
