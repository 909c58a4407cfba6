#include "io/logistic_codec.hpp"
#include "linear.hpp"

namespace parlearn::bindings {

void bind_logistic(py::module_& module) {
  const auto probabilities = [](const LogisticRegression& model, const HeldFeatures& features, bool as_logarithms,
                                int n_jobs) {
    const RunContext context = make_context(n_jobs);
    return to_array(without_gil([&] {
      return as_logarithms ? model.predict_log_proba(features.matrix, context)
                           : model.predict_proba(features.matrix, context);
    }));
  };
  bind_linear<LogisticRegression>(module, "LogisticRegression", "LogisticRegressionOptions")
      .def("probabilities", probabilities);
  bind_linear_fit(module, "fit_logistic_regression", &detail::fit_logistic_part);
}

}  // namespace parlearn::bindings
