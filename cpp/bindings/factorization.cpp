#include <optional>

#include "bindings.hpp"
#include "parlearn/matrix_factorization.hpp"

namespace parlearn::bindings {
namespace {

using Options = MatrixFactorizationOptions;

Recommender fit(const HeldInteractions& training, const Options& options, const HeldInteractions* validation,
                std::optional<Recommender> warm_start, int n_jobs, const py::object& on_progress) {
  FitExtras extras;
  if (validation != nullptr) extras.validation = validation->data.events;
  extras.warm_start = std::move(warm_start);
  const RunContext context = make_context(n_jobs, on_progress);
  return without_gil([&] { return fit_matrix_factorization(training.data, options, context, extras); });
}

}  // namespace

void bind_factorization(py::module_& module) {
  py::class_<Options>(module, "MatrixFactorizationOptions")
      .def(py::init<>())
      .def_readwrite("n_factors", &Options::n_factors)
      .def_readwrite("solver", &Options::solver)
      .def_readwrite("regularization", &Options::regularization)
      .def_readwrite("regularization_exponent", &Options::regularization_exponent)
      .def_readwrite("bias_regularization", &Options::bias_regularization)
      .def_readwrite("bias_regularization_exponent", &Options::bias_regularization_exponent)
      .def_readwrite("max_iter", &Options::max_iter)
      .def_readwrite("early_stopping", &Options::early_stopping)
      .def_readwrite("learning_rate", &Options::learning_rate)
      .def_readwrite("biases", &Options::biases)
      .def_readwrite("nonnegative", &Options::nonnegative)
      .def_readwrite("random_state", &Options::random_state);
  module.def("fit_matrix_factorization", &fit);
  module.def("matrix_factorization_settings", &matrix_factorization_settings);
}

}  // namespace parlearn::bindings
