#include <map>
#include <numeric>

#include "codecs/least_squares_codec.hpp"
#include "linear.hpp"
#include "linear/inputs.hpp"

namespace parlearn::bindings {
namespace {
namespace linear_base {

using Doubles = std::optional<Array<double>>;

HeldLinearExtras hold(const Doubles& weights, const Doubles& coef, const Doubles& intercept, bool balanced,
                      std::map<std::int64_t, double> by_label) {
  HeldLinearExtras held{{}, py::make_tuple(weights, coef, intercept)};
  if (weights) held.extras.sample_weight = span_of(*weights);
  if (coef) held.extras.coef = matrix_of(*coef);
  if (intercept) held.extras.intercept = span_of(*intercept);
  held.extras.class_weight = {balanced, std::move(by_label)};
  return held;
}

Array<double> coef(const py::object& model) { return matrix_view(model, model.cast<const LinearModel&>().coef()); }

template <class T>
auto copy_of(std::vector<T> detail::LinearState::* field) {
  return [field](const LinearModel& model) { return copy_of_span<T>(detail::LinearAccess::state(model).*field); };
}

Array<double> finding(const LinearModel& model, const std::string& name) {
  return copy_of_span(detail::LinearAccess::state(model).finding(name));
}

RidgeClassifier classify(const HeldFeatures& features, const Array<std::int64_t>& y,
                         const RidgeClassifierOptions& options, const HeldLinearExtras& held, int n_jobs,
                         const py::object& on_progress) {
  const LabelTable labels = matrix_of(y);
  const RunContext context = make_context(n_jobs, on_progress);
  return without_gil([&] { return fit_ridge_classifier(features.matrix, labels, options, context, held.extras); });
}

template <auto Fit, class Outcome, class Options>
auto search(const HeldFeatures& features, const Array<Outcome>& y, const Options& options, const HeldLinearExtras& held,
            int n_jobs, const py::object& on_progress, const Array<double>& alphas, const py::object& score_predictions,
            const py::object& score_alphas) {
  const MatrixView<const Outcome> outcomes = matrix_of(y);
  RidgeCVExtras extras{held.extras, span_of(alphas), {}, {}};
  if (!score_predictions.is_none()) {
    extras.score_predictions = [&](MatrixView<const double> table) {
      const py::gil_scoped_acquire gil;
      return score_predictions(Array<double>({table.rows(), table.cols()}, table.data()))
          .template cast<std::vector<double>>();
    };
  }
  if (!score_alphas.is_none()) {
    extras.score_alphas = [&](const std::vector<double>& tried) {
      const py::gil_scoped_acquire gil;
      return score_alphas(tried).template cast<std::vector<double>>();
    };
  }
  const RunContext context = make_context(n_jobs, on_progress);
  return without_gil([&] { return Fit(features.matrix, outcomes, options, context, extras); });
}

}  // namespace linear_base
}  // namespace

detail::LinearState state_of(const Array<double>& coef, const Array<double>& intercept, bool has_classes) {
  const MatrixView<const double> rows = matrix_of(coef);
  detail::LinearState state;
  state.n_features = rows.cols();
  state.coef.resize(rows.rows() * rows.cols());
  state.intercept.resize(rows.rows());
  detail::set_coefficients(state, rows, span_of(intercept));
  if (has_classes) state.classes.resize(std::max<std::int64_t>(rows.rows(), 2));
  std::iota(state.classes.begin(), state.classes.end(), 0);
  return state;
}

void bind_linear_model(py::module_& module) {
  using detail::LinearState;
  py::class_<HeldLinearExtras>(module, "LinearExtras").def(py::init(&linear_base::hold));
  py::class_<LinearModel>(module, "LinearModel")
      .def_property_readonly("n_features", &LinearModel::n_features)
      .def_property_readonly("n_outputs", &LinearModel::n_outputs)
      .def_property_readonly("coef", &linear_base::coef)
      .def_property_readonly("intercept", linear_base::copy_of(&LinearState::intercept))
      .def_property_readonly("classes", linear_base::copy_of(&LinearState::classes))
      .def_property_readonly("n_iter", linear_base::copy_of(&LinearState::n_iter))
      .def_property_readonly("dual_gap", linear_base::copy_of(&LinearState::dual_gap))
      .def_property_readonly("converged", &LinearModel::converged)
      .def_property_readonly("solver", &LinearModel::solver)
      .def_property_readonly("history", [](const LinearModel& model) { return to_list(model.history()); })
      .def("finding", &linear_base::finding);
}

void bind_least_squares(py::module_& module) {
  bind_linear_model(module);

  bind_linear<LinearRegression>(module, "LinearRegression", "LinearRegressionOptions")
      .def_property_readonly("rank", &LinearRegression::rank)
      .def_property_readonly("singular_values",
                             [](const LinearRegression& model) { return copy_of_span(model.singular_values()); });
  bind_linear_fit(module, "fit_linear_regression", &fit_linear_regression);

  bind_linear<Ridge>(module, "Ridge", "RidgeOptions");
  py::class_<RidgeOptions>(module.attr("RidgeOptions")).def_readwrite("target_alphas", &RidgeOptions::target_alphas);
  bind_linear_fit(module, "fit_ridge", &fit_ridge);

  bind_linear<RidgeClassifier>(module, "RidgeClassifier", "RidgeClassifierOptions");
  py::class_<RidgeClassifierOptions>(module.attr("RidgeClassifierOptions"))
      .def_readwrite("target_alphas", &RidgeOptions::target_alphas);
  module.def("fit_ridge_classifier", &linear_base::classify);

  bind_linear<RidgeCV>(module, "RidgeCV", "RidgeCVOptions");
  module.def("fit_ridge_cv", &linear_base::search<&fit_ridge_cv, double, RidgeCVOptions>);
  bind_linear<RidgeClassifierCV>(module, "RidgeClassifierCV", "RidgeClassifierCVOptions");
  module.def("fit_ridge_classifier_cv",
             &linear_base::search<&fit_ridge_classifier_cv, std::int64_t, RidgeClassifierCVOptions>);
}

}  // namespace parlearn::bindings
