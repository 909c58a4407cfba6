#include <optional>
#include <string>

#include "models.hpp"
#include "recommenders/feature_rankers/fields.hpp"
#include "recommenders/feature_rankers/state.hpp"

namespace parlearn::bindings {
namespace {

using Documents = std::tuple<HeldFeatures, Array<double>, Array<std::int64_t>>;
using Table = std::optional<std::pair<HeldFeatures, IdMap>>;

QueryDocuments view(const Documents& documents) {
  const auto& [features, grades, queries] = documents;
  return {features.matrix, span_of(grades), span_of(queries)};
}

SideFeatures view(const Table& users, const Table& items) {
  SideFeatures features;
  if (users) features.users = FeatureTable{users->first.matrix, users->second};
  if (items) features.items = FeatureTable{items->first.matrix, items->second};
  return features;
}

LinearRanker fit_linear(const Documents& training, const LinearRankerOptions& options,
                        const std::optional<Documents>& validation, int n_jobs, const py::object& on_progress) {
  const QueryDocuments data = view(training);
  const auto held_out = validation ? std::optional(view(*validation)) : std::nullopt;
  const RunContext context = make_context(n_jobs, on_progress);
  return without_gil([&] { return fit_linear_ranker(data, options, context, held_out); });
}

Array<double> predict_rows(const LinearRanker& model, const HeldFeatures& features, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return to_array(without_gil([&] { return model.predict(features.matrix, context); }));
}

Array<double> linear_coefficients(const LinearRanker& model) {
  return Array<double>(model.coefficients().size(), model.coefficients().data());
}

double score_lists(const Array<double>& grades, const Array<double>& scores, const Array<std::int64_t>& queries,
                   std::int64_t k, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return without_gil([&] { return ndcg_score(span_of(grades), span_of(scores), span_of(queries), k, context); });
}

BilinearRanker fit_bilinear(const HeldInteractions& training, const Table& users, const Table& items,
                            const BilinearRankerOptions& options, const std::optional<HeldInteractions>& validation,
                            int n_jobs, const py::object& on_progress) {
  const auto held_out = validation ? std::optional(validation->data) : std::nullopt;
  const RunContext context = make_context(n_jobs, on_progress);
  return without_gil(
      [&] { return fit_bilinear_ranker(training.data, view(users, items), options, context, held_out); });
}

Array<double> predict_pairs(const BilinearRanker& model, const Indices& users, const Indices& items, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return to_array(without_gil([&] { return model.predict(span_of(users), span_of(items), context); }));
}

BilinearRanker with_features(const BilinearRanker& model, const Table& users, const Table& items, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return without_gil([&] { return model.with_features(view(users, items), context); });
}

Array<double> bilinear_coefficients(const BilinearRanker& model, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return to_array(without_gil([&] { return model.coefficients(context); }));
}

// Binds the options, and what the two models share.
template <class Model, class Options>
py::class_<Model> bind_ranker(py::module_& module, const char* name, const char* options_name) {
  bind_options<Options>(module, options_name);
  return py::class_<Model>(module, name)
      .def_property_readonly("settings", &Model::settings)
      .def_property_readonly("converged", &Model::converged)
      .def_property_readonly("history", [](const Model& model) { return to_list(model.history()); });
}

}  // namespace

void bind_rankers(py::module_& module) {
  bind_ranker<LinearRanker, LinearRankerOptions>(module, "LinearRanker", "LinearRankerOptions")
      .def_property_readonly("coefficients", &linear_coefficients)
      .def("predict", &predict_rows);
  module.def("fit_linear_ranker", &fit_linear);
  module.def("ndcg_score", &score_lists);

  bind_ranker<BilinearRanker, BilinearRankerOptions>(module, "BilinearRanker", "BilinearRankerOptions")
      .def_property_readonly("lists",
                             [](const BilinearRanker& model) { return detail::RankerAccess::state(model).lists; })
      .def_property_readonly("n_user_features", &BilinearRanker::n_user_features)
      .def_property_readonly("n_item_features", &BilinearRanker::n_item_features)
      .def("coefficients", &bilinear_coefficients)
      .def("predict", &predict_pairs)
      .def("with_catalog",
           [](const BilinearRanker& model, const Catalog& catalog, int n_jobs) {
             const RunContext context = make_context(n_jobs);
             return without_gil([&] { return model.with_catalog(catalog, context); });
           })
      .def("with_features", &with_features);
  module.def("fit_bilinear_ranker", &fit_bilinear);
}

}  // namespace parlearn::bindings
