#include <optional>
#include <string>

#include "checkpoints.hpp"
#include "events/merged_pairs.hpp"
#include "models.hpp"
#include "recommenders/base/fit_inputs.hpp"
#include "recommenders/base/update.hpp"
#include "recommenders/bayesian_mf/fit.hpp"
#include "recommenders/blend/fit.hpp"
#include "recommenders/checkpoints/factor_fits.hpp"
#include "recommenders/factorization/fields.hpp"
#include "recommenders/implicit_als/fields.hpp"
#include "recommenders/item_models/fit.hpp"
#include "recommenders/popularity/fit.hpp"
#include "recommenders/robirank/fields.hpp"

namespace parlearn::bindings {
namespace {

template <class Options>
Recommender fit_kind(const HeldInteractions& training, const Options& options,
                     const std::optional<HeldInteractions>& validation, std::optional<Recommender> warm_start,
                     const std::optional<py::tuple>& checkpoint, int n_jobs, const py::object& on_progress) {
  FitExtras extras;
  if (validation) extras.validation = validation->data.events;
  extras.warm_start = std::move(warm_start);
  if (checkpoint) extras.checkpoint = to_checkpoint_options(*checkpoint);
  const RunContext context = make_context(n_jobs, on_progress);
  return without_gil([&] {
    detail::Run run(context);
    return detail::finish_fit(detail::fit_recommender(training.data, options, extras, run), run);
  });
}

// `duplicates` is "last", "sum" or "error". Given `refit_options`, it trains from the start with them.
template <class Options>
Recommender update_kind(const Recommender& model, const HeldInteractions& added, const std::string& duplicates,
                        const std::optional<Options>& refit_options, int n_jobs, const py::object& on_progress) {
  const PartialFitOptions options{detail::duplicates_named(duplicates)};
  detail::Refit refit;
  if (refit_options) {
    refit = [given = *refit_options](const Interactions& all, detail::Run& run) {
      return detail::fit_recommender(all, given, {}, run);
    };
  }
  const RunContext context = make_context(n_jobs, on_progress);
  return without_gil([&] { return detail::update(model, added.data, options, refit, context); });
}

// Binds the options, fit_KIND, update_KIND and KIND_settings.
template <class Options>
void bind_fit(py::module_& module, const char* options_name) {
  using Fields = detail::OptionFields<Options>;
  bind_options<Options>(module, options_name);

  const std::string kind = Fields::kKind;
  module.def((kind + "_settings").c_str(), &detail::settings_of<Options>);
  module.def(("fit_" + kind).c_str(), &fit_kind<Options>);
  module.def(("update_" + kind).c_str(), &update_kind<Options>);
}

py::tuple report_of_blend(const Recommender& model) {
  const BlendReport report = blend_report(model);
  py::list rows;
  for (const SignalReport& row : report.signals) {
    rows.append(py::make_tuple(row.name, row.used, row.ndcg, row.ndcg_with_repeats, row.part));
  }
  return py::make_tuple(rows, py::make_tuple(report.ndcg, report.ndcg_with_repeats, report.standard_error));
}

}  // namespace

void bind_recommender_fits(py::module_& module) {
  module.def("parse_half_life", [](const HalfLife& half_life) { return half_life; });
  bind_fit<PopularityOptions>(module, "PopularityOptions");
  bind_fit<AutoRecommenderOptions>(module, "AutoRecommenderOptions");
  module.def("blend_report", &report_of_blend);
  bind_fit<MatrixFactorizationOptions>(module, "MatrixFactorizationOptions");
  bind_fit<BayesianMfOptions>(module, "BayesianMfOptions");
  bind_fit<ImplicitAlsOptions>(module, "ImplicitAlsOptions");
  bind_fit<RoBiRankOptions>(module, "RoBiRankOptions");
  bind_fit<ItemKnnOptions>(module, "ItemKnnOptions");
  bind_fit<EaseOptions>(module, "EaseOptions");
}

}  // namespace parlearn::bindings
