#include "evaluation.hpp"

#include <optional>

namespace parlearn::bindings {
namespace {

using namespace py::literals;

py::dict to_dict(const RatingErrors& errors) { return py::dict("rmse"_a = errors.rmse, "mae"_a = errors.mae); }

py::dict to_dict(const RankingMetrics& metrics) {
  return py::dict("precision"_a = metrics.precision, "recall"_a = metrics.recall, "ndcg"_a = metrics.ndcg,
                  "map"_a = metrics.map, "coverage"_a = metrics.coverage);
}

py::tuple score(const Recommender& model, const HeldInteractions& test, std::int64_t k, std::optional<double> min_value,
                int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return to_tuple(without_gil([&] { return evaluate(model, test.data, {k, min_value}, context); }), k);
}

}  // namespace

py::tuple to_tuple(const Evaluation& result, std::int64_t k) {
  py::dict errors;
  const py::dict baselines;
  if (result.ratings) {
    errors = to_dict(result.ratings->model);
    baselines["mean"] = to_dict(result.ratings->mean);
    baselines["biases"] = to_dict(result.ratings->biases);
  }
  baselines["popularity"] = to_dict(result.popularity);
  const py::dict counts("k"_a = k, "n_events"_a = result.n_events, "n_ranked_users"_a = result.n_ranked_users,
                        "unknown_users"_a = result.unknown_users, "unknown_items"_a = result.unknown_items,
                        "seen_pairs"_a = result.seen_pairs);
  return py::make_tuple(py::dict(**errors, **to_dict(result.ranking)), counts, baselines);
}

void bind_evaluation(py::module_& module) { module.def("evaluate", &score); }

}  // namespace parlearn::bindings
