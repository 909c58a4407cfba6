#pragma once
// What the bindings of linear models share.
#include <optional>

#include "codecs/linear_codec.hpp"
#include "models.hpp"

namespace parlearn::bindings {

/// Extras, with the arrays that they view.
struct HeldLinearExtras {
  LinearClassifierExtras extras;
  py::tuple arrays;
};

/// Binds the base class, which must come before the others.
void bind_linear_model(py::module_& module);

/// A state with only these coefficients, and classes numbered from 0.
detail::LinearState state_of(const Array<double>& coef, const Array<double>& intercept, bool has_classes);

/// Binds a model as `name`, and its options as `options_name`.
template <class Model>
py::class_<Model, LinearModel> bind_linear(py::module_& module, const char* name, const char* options_name) {
  using Options = typename detail::LinearCodec<Model>::Options;
  bind_options<Options>(module, options_name);
  return bind_model<Model, LinearModel>(module, name)
      .def_static("from_coefficients",
                  [](const Array<double>& coef, const Array<double>& intercept, const py::dict& settings) {
                    constexpr bool kHasClasses = std::is_base_of_v<LinearClassifier<Options>, Model>;
                    const py::object options = py::cast(Options());
                    for (const auto& field : settings) py::setattr(options, field.first, field.second);
                    return detail::LinearAccess::publish<Model>(state_of(coef, intercept, kHasClasses),
                                                                options.cast<Options>());
                  })
      .def("with_coefficients", [](const Model& model, const Array<double>& coef, const Array<double>& intercept) {
        return with_coefficients(model, matrix_of(coef), span_of(intercept));
      });
}

/// `Y` is Targets or Span<const std::int64_t>.
template <class Y>
using OutcomeArray = Array<std::remove_const_t<std::remove_pointer_t<decltype(std::declval<Y>().data())>>>;

inline Targets outcomes_of(const Array<double>& targets) { return matrix_of(targets); }
inline Span<const std::int64_t> outcomes_of(const Array<std::int64_t>& labels) { return span_of(labels); }

/// Binds name(features, y, options, extras, n_jobs, on_progress).
template <class Model, class Y, class Options, class Extras>
void bind_linear_fit(py::module_& module, const char* name,
                     Model (*fit)(const FeatureMatrix&, Y, const Options&, const RunContext&, const Extras&)) {
  module.def(name, [fit](const HeldFeatures& features, const OutcomeArray<Y>& y, const Options& options,
                         const HeldLinearExtras& held, int n_jobs, const py::object& on_progress) {
    const auto outcomes = outcomes_of(y);
    const RunContext context = make_context(n_jobs, on_progress);
    return without_gil([&] { return fit(features.matrix, outcomes, options, context, held.extras); });
  });
}

/// The same for a fit that may span ranks, with the group or None as a last argument.
template <class Model, class Y, class Options, class Extras>
void bind_linear_fit(py::module_& module, const char* name,
                     Model (*fit)(detail::Transport*, const FeatureMatrix&, Y, const Options&, const RunContext&,
                                  const Extras&)) {
  module.def(name, [fit](const HeldFeatures& features, const OutcomeArray<Y>& y, const Options& options,
                         const HeldLinearExtras& held, int n_jobs, const py::object& on_progress,
                         const std::optional<Group>& group) {
    const auto outcomes = outcomes_of(y);
    const RunContext context = make_context(n_jobs, on_progress);
    detail::Transport* transport = transport_of(group);
    return without_gil([&] { return fit(transport, features.matrix, outcomes, options, context, held.extras); });
  });
}

}  // namespace parlearn::bindings
