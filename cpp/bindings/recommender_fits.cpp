#include <optional>
#include <string>

#include "bindings.hpp"
#include "checkpoints.hpp"
#include "core/merged_pairs.hpp"
#include "factorization/fields.hpp"
#include "ranking/als/fields.hpp"
#include "ranking/robirank/fields.hpp"
#include "recommend/update.hpp"

namespace parlearn::bindings {
namespace {

template <class Options>
using Fit = Recommender (*)(const Interactions&, const Options&, const RunContext&, const FitExtras&);

// Binds the options, fit_KIND and KIND_settings.
template <class Options>
void bind_fit(py::module_& module, const char* options_name, Fit<Options> fit,
              Options (*settings)(const Recommender&)) {
  using Fields = detail::OptionFields<Options>;
  py::class_<Options> type(module, options_name);
  type.def(py::init<>());
  Fields::for_each([&](const char* name, auto field) { type.def_readwrite(name, field); });

  const std::string kind = Fields::kKind;
  module.def((kind + "_settings").c_str(), settings);
  module.def(("fit_" + kind).c_str(), [fit](const HeldInteractions& training, const Options& options,
                                            const HeldInteractions* validation, std::optional<Recommender> warm_start,
                                            const py::tuple& checkpoint, int n_jobs, const py::object& on_progress) {
    FitExtras extras;
    if (validation != nullptr) extras.validation = validation->data.events;
    extras.warm_start = std::move(warm_start);
    extras.checkpoint = to_checkpoint_options(checkpoint);
    const RunContext context = make_context(n_jobs, on_progress);
    return without_gil([&] { return fit(training.data, options, context, extras); });
  });
}

// `duplicates` is "last", "sum" or "error".
Recommender update(const Recommender& model, const HeldInteractions& added, const std::string& duplicates,
                   const std::optional<detail::ModelSettings>& afresh, int n_jobs, const py::object& on_progress) {
  const PartialFitOptions options{detail::duplicates_named(duplicates)};
  const RunContext context = make_context(n_jobs, on_progress);
  return without_gil([&] { return detail::update(model, added.data, options, afresh, context); });
}

}  // namespace

void bind_recommender_fits(py::module_& module) {
  bind_fit(module, "MatrixFactorizationOptions", &fit_matrix_factorization, &matrix_factorization_settings);
  bind_fit(module, "ImplicitAlsOptions", &fit_implicit_als, &implicit_als_settings);
  bind_fit(module, "RoBiRankOptions", &fit_robirank, &robirank_settings);
  module.def("parse_half_life", [](const HalfLife& half_life) { return half_life; });
  module.def("partial_fit", &update);
}

}  // namespace parlearn::bindings
