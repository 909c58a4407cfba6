#include "codecs/logistic_codec.hpp"
#include "folds.hpp"
#include "linear.hpp"

namespace parlearn::bindings {
namespace {
namespace logistic {

LogisticRegressionCV search(const HeldFeatures& features, const Array<std::int64_t>& y,
                            const LogisticRegressionCVOptions& options, const HeldLinearExtras& held, int n_jobs,
                            const py::object& on_progress, const Array<double>& Cs, const Array<double>& l1_ratios,
                            const FoldArrays& folds, const py::object& scorer) {
  const auto labels = outcomes_of(y);
  LogisticRegressionCVExtras extras{held.extras, span_of(Cs), span_of(l1_ratios), folds_of(folds), {}};
  if (!scorer.is_none()) {
    extras.scorer = [&scorer](const LogisticRegression& model, std::int64_t fold) {
      const py::gil_scoped_acquire gil;
      return scorer(LogisticRegression(model), fold).cast<double>();
    };
  }
  const RunContext context = make_context(n_jobs, on_progress);
  return without_gil([&] { return fit_logistic_regression_cv(features.matrix, labels, options, context, extras); });
}

}  // namespace logistic
}  // namespace

void bind_logistic(py::module_& module) {
  bind_linear<LogisticRegression>(module, "LogisticRegression", "LogisticRegressionOptions");
  bind_linear_fit(module, "fit_logistic_regression", &detail::fit_logistic_part);
  bind_linear<LogisticRegressionCV>(module, "LogisticRegressionCV", "LogisticRegressionCVOptions");
  module.def("fit_logistic_regression_cv", &logistic::search);
}

}  // namespace parlearn::bindings
