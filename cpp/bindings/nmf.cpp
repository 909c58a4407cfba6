#include <optional>

#include "codecs/nmf_codec.hpp"
#include "models.hpp"

namespace parlearn::bindings {
namespace {
namespace nmf {

using Factor = std::optional<Array<double>>;

// Gives the model, and W as a flat array.
std::pair<NMF, Array<double>> fit(const HeldFeatures& rows, const NMFOptions& options, const Factor& w, const Factor& h,
                                  int n_jobs, const py::object& on_progress) {
  NMFExtras extras;
  if (w) extras.W = matrix_of(*w);
  if (h) extras.H = matrix_of(*h);
  std::vector<double> transformed;
  extras.transformed = &transformed;
  const RunContext context = make_context(n_jobs, on_progress);
  const NMF model = without_gil([&] { return fit_nmf(rows.matrix, options, context, extras); });
  return {model, to_array(std::move(transformed))};
}

// A view that keeps its model alive.
py::array components(const py::object& model) {
  constexpr std::int64_t kBytes = sizeof(double);
  const MatrixView<const double> values = model.cast<const NMF&>().components();
  py::array_t<double> view({values.rows(), values.cols()}, {values.stride() * kBytes, kBytes}, values.data(), model);
  view.attr("setflags")(false);
  return view;
}

template <class Real>
void transform(const NMF& model, const HeldFeatures& rows, Array<Real>& out, int n_jobs) {
  const MatrixView<Real> view(out.mutable_data(), out.shape(0), out.shape(1));
  const RunContext context = make_context(n_jobs);
  without_gil([&] { model.transform(rows.matrix, view, context); });
}

}  // namespace nmf
}  // namespace

void bind_nmf(py::module_& module) {
  bind_options<NMFOptions>(module, "NMFOptions");
  py::class_<NMF> model = bind_model<NMF>(module, "NMF");
  model.def_property_readonly("components", &nmf::components)
      .def_property_readonly("n_features", &NMF::n_features)
      .def_property_readonly("reconstruction_err", &NMF::reconstruction_err)
      .def_property_readonly("n_iter", &NMF::n_iter)
      .def_property_readonly("has_prior", &NMF::has_prior)
      .def_property_readonly("converged", &NMF::converged)
      .def_property_readonly("solver", &NMF::solver)
      .def_property_readonly("history", [](const NMF& fitted) { return to_list(fitted.history()); })
      .def("with_components",
           [](const NMF& fitted, const Array<double>& values) { return fitted.with_components(matrix_of(values)); });
  model.def("transform", &nmf::transform<double>, py::arg(), py::arg().noconvert(), py::arg())
      .def("transform", &nmf::transform<float>, py::arg(), py::arg().noconvert(), py::arg());
  module.def("fit_nmf", &nmf::fit);
  module.def("nmf_from_components", [](const Array<double>& values, const NMFOptions& options) {
    return nmf_from_components(matrix_of(values), options);
  });
}

}  // namespace parlearn::bindings
