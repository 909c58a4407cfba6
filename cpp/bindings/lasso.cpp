#include "codecs/lasso_codec.hpp"
#include "folds.hpp"
#include "linear.hpp"

namespace parlearn::bindings {
namespace {
namespace lasso {

py::tuple path(const HeldFeatures& features, const Array<double>& y, const LassoPathOptions& options,
               const HeldLinearExtras& held, int n_jobs, const py::object& on_progress, const Array<double>& alphas,
               double l1_ratio) {
  const Targets targets = outcomes_of(y);
  const LassoPathExtras extras{held.extras, span_of(alphas)};
  const RunContext context = make_context(n_jobs, on_progress);
  LassoPath found =
      without_gil([&] { return enet_path(features.matrix, targets, l1_ratio, options, context, extras); });
  return py::make_tuple(to_array(std::move(found.alphas)), to_array(std::move(found.offsets)),
                        to_array(std::move(found.indices)), to_array(std::move(found.values)),
                        to_array(std::move(found.dual_gaps)), found.n_iters, found.converged);
}

template <auto Fit, class Options>
auto search(const HeldFeatures& features, const Array<double>& y, const Options& options, const HeldLinearExtras& held,
            int n_jobs, const py::object& on_progress, const Array<double>& alphas, const FoldArrays& folds,
            const Array<double>& l1_ratios) {
  const Targets targets = outcomes_of(y);
  ElasticNetCVExtras extras{{{held.extras, span_of(alphas)}, folds_of(folds)}, span_of(l1_ratios)};
  const RunContext context = make_context(n_jobs, on_progress);
  return without_gil([&] { return Fit(features.matrix, targets, options, context, extras); });
}

}  // namespace lasso
}  // namespace

void bind_lasso(py::module_& module) {
  bind_linear<Lasso>(module, "Lasso", "LassoOptions");
  bind_linear_fit(module, "fit_lasso", &fit_lasso);
  bind_linear<ElasticNet>(module, "ElasticNet", "ElasticNetOptions");
  bind_linear_fit(module, "fit_elastic_net", &fit_elastic_net);

  bind_options<LassoPathOptions>(module, "LassoPathOptions");
  module.def("enet_path", &lasso::path);

  bind_linear<LassoCV>(module, "LassoCV", "LassoCVOptions");
  module.def("fit_lasso_cv", &lasso::search<&fit_lasso_cv, LassoCVOptions>);
  bind_linear<ElasticNetCV>(module, "ElasticNetCV", "ElasticNetCVOptions");
  module.def("fit_elastic_net_cv", &lasso::search<&fit_elastic_net_cv, ElasticNetCVOptions>);
}

}  // namespace parlearn::bindings
