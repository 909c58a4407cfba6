#include "parlearn/recommender.hpp"

#include <optional>
#include <tuple>

#include "models.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::bindings {
namespace {

// NumPy keeps `owner` alive as long as the view.
py::array read_only(py::array::ShapeContainer shape, py::array::StridesContainer strides, const float* data,
                    const py::object& owner) {
  py::array view(std::move(shape), std::move(strides), data, owner);
  view.attr("flags").attr("writeable") = false;
  return view;
}

constexpr std::int64_t kFloatBytes = sizeof(float);

template <MatrixView<const float> (Recommender::*Factors)() const>
py::array view_factors(const py::object& model) {
  const MatrixView<const float> factors = (model.cast<const Recommender&>().*Factors)();
  return read_only({factors.rows(), factors.cols()}, {factors.stride() * kFloatBytes, kFloatBytes}, factors.data(),
                   model);
}

template <Span<const float> (Recommender::*Biases)() const>
py::array view_biases(const py::object& model) {
  const Span<const float> biases = (model.cast<const Recommender&>().*Biases)();
  return read_only({biases.size()}, {kFloatBytes}, biases.data(), model);
}

py::list history(const Recommender& model) { return to_list(model.history()); }

TimeKind time_kind(const Recommender& model) {
  const std::optional<detail::Timeline>& timeline = detail::RecommenderAccess::state(model).timeline;
  return timeline ? timeline->kind : TimeKind::kNone;
}

py::object copy_timeline(const Recommender& model) {
  const std::optional<detail::Timeline>& timeline = detail::RecommenderAccess::state(model).timeline;
  if (!timeline) return py::none();
  return py::make_tuple(copy_of_span<std::int64_t>(timeline->offsets), copy_of_span<std::int32_t>(timeline->items),
                        copy_of_span<double>(timeline->times), copy_of_span<float>(timeline->values));
}

// The columns of a table with a row for each entry: its list's number, item, score, rank, and whether it is cold;
// then the reasons, `because` and the places, each of which may be empty.
py::tuple to_columns(Recommendations lists) {
  const auto rows = static_cast<py::ssize_t>(lists.items.size());
  Array<std::int64_t> queries(rows);
  Array<std::int64_t> ranks(rows);
  Array<bool> cold(rows);
  std::int64_t* query_column = queries.mutable_data();
  std::int64_t* rank_column = ranks.mutable_data();
  bool* cold_column = cold.mutable_data();
  for (std::size_t query = 0; query + 1 < lists.offsets.size(); ++query) {
    for (std::int64_t row = lists.offsets[query]; row < lists.offsets[query + 1]; ++row) {
      query_column[row] = static_cast<std::int64_t>(query);
      rank_column[row] = row - lists.offsets[query] + 1;
      cold_column[row] = lists.cold[query] != 0;
    }
  }
  Array<std::uint8_t> reasons(static_cast<py::ssize_t>(lists.reasons.size()));
  std::transform(lists.reasons.begin(), lists.reasons.end(), reasons.mutable_data(),
                 [](Reason reason) { return static_cast<std::uint8_t>(reason); });
  return py::make_tuple(queries, to_array(std::move(lists.items)), to_array(std::move(lists.scores)), ranks, cold,
                        reasons, copy_of_span<std::int32_t>(lists.because), copy_of_span<std::int64_t>(lists.places));
}

// n, exclude_seen, among, exclude, filter, max_per and explain.
using Request = std::tuple<std::int64_t, bool, std::optional<Indices>, std::optional<Indices>,
                           std::optional<PreparedFilter>, std::vector<MaxPer>, bool>;

// The columns of list(options, context).
template <class List>
py::tuple serve(const Request& request, int n_jobs, const List& list) {
  const auto& [n, exclude_seen, among, exclude, filter, max_per, explain] = request;
  RecommendOptions options{n, exclude_seen, std::nullopt, {}, {}, filter, max_per, explain};
  if (among) options.among = span_of(*among);
  if (exclude) options.exclude = span_of(*exclude);
  const RunContext context = make_context(n_jobs);
  return to_columns(without_gil([&] { return list(options, context); }));
}

Array<double> predict(const Recommender& model, const Indices& users, const Indices& items, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return to_array(without_gil([&] { return model.predict(span_of(users), span_of(items), context); }));
}

py::tuple recommend(const Recommender& model, const Indices& users, const Request& request, int n_jobs) {
  return serve(request, n_jobs,
               [&](const auto&... arguments) { return model.recommend(span_of(users), arguments...); });
}

py::tuple recommend_for(const Recommender& model, const Indices& items, const std::optional<Array<double>>& values,
                        const Request& request, int n_jobs) {
  const RealSpan ratings = values ? RealSpan(span_of(*values)) : RealSpan();
  return serve(request, n_jobs,
               [&](const auto&... arguments) { return model.recommend_for(span_of(items), ratings, arguments...); });
}

py::tuple recommend_for_each(const Recommender& model, const Array<std::int64_t>& offsets, const Indices& items,
                             const Request& request, int n_jobs) {
  const Histories histories{span_of(offsets), span_of(items)};
  return serve(request, n_jobs,
               [&](const auto&... arguments) { return model.recommend_for_each(histories, arguments...); });
}

py::tuple recommend_for_events(const Recommender& model, const HeldInteractions& histories, const Request& request,
                               int n_jobs) {
  return serve(request, n_jobs,
               [&](const auto&... arguments) { return model.recommend_for_each(histories.data, arguments...); });
}

py::tuple similar_items(const Recommender& model, const Indices& items, const Request& request, int n_jobs) {
  return serve(request, n_jobs,
               [&](const auto&... arguments) { return model.similar_items(span_of(items), arguments...); });
}

py::tuple similar_users(const Recommender& model, const Indices& users, std::int64_t n, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return to_columns(without_gil([&] { return model.similar_users(span_of(users), n, context); }));
}

py::tuple rerank(const Recommender& model, const Indices& users, const Array<std::int64_t>& offsets,
                 const Indices& items, std::optional<std::int64_t> n, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return to_columns(
      without_gil([&] { return model.rerank(span_of(users), span_of(offsets), span_of(items), n, context); }));
}

PreparedFilter item_filter(const Recommender& model, const std::optional<Indices>& among,
                           const std::optional<Indices>& exclude, std::vector<Condition> where,
                           std::optional<PreparedFilter> filter, int n_jobs) {
  FilterOptions options{std::nullopt, {}, std::move(where), std::move(filter)};
  if (among) options.among = span_of(*among);
  if (exclude) options.exclude = span_of(*exclude);
  const RunContext context = make_context(n_jobs);
  return without_gil([&] { return model.item_filter(options, context); });
}

Recommender with_catalog(const Recommender& model, const Catalog& catalog, const std::optional<HeldFeatures>& features,
                         int n_jobs) {
  const auto matrix = features ? std::optional(features->matrix) : std::nullopt;
  const RunContext context = make_context(n_jobs);
  return without_gil([&] { return model.with_catalog(catalog, matrix, context); });
}

std::optional<Catalog> copy_catalog(const Recommender& model) {
  return model.catalog() != nullptr ? std::optional(*model.catalog()) : std::nullopt;
}

}  // namespace

void bind_recommender(py::module_& module) {
  py::class_<PreparedFilter>(module, "PreparedFilter").def("__len__", &PreparedFilter::size);
  py::class_<Recommender>(module, "Recommender")
      .def_property_readonly("user_ids", &Recommender::user_ids)
      .def_property_readonly("item_ids", &Recommender::item_ids)
      .def_property_readonly("user_factors", &view_factors<&Recommender::user_factors>)
      .def_property_readonly("item_factors", &view_factors<&Recommender::item_factors>)
      .def_property_readonly("user_biases", &view_biases<&Recommender::user_biases>)
      .def_property_readonly("item_biases", &view_biases<&Recommender::item_biases>)
      .def_property_readonly("global_bias", &Recommender::global_bias)
      .def_property_readonly("n_events", &Recommender::n_events)
      .def_property_readonly("has_events", &Recommender::has_events)
      .def_property_readonly(
          "are_counts", [](const Recommender& model) { return detail::RecommenderAccess::state(model).are_counts; })
      .def_property_readonly("time_kind", &time_kind)
      .def("timeline", &copy_timeline)
      .def_property_readonly("history", &history)
      .def("predict", &predict)
      .def("recommend", &recommend)
      .def("recommend_for", &recommend_for)
      .def("recommend_for_each", &recommend_for_each)
      .def("recommend_for_events", &recommend_for_events)
      .def("similar_items", &similar_items)
      .def("similar_users", &similar_users)
      .def("rerank", &rerank)
      .def("item_filter", &item_filter)
      .def("with_catalog", &with_catalog)
      .def_property_readonly("catalog", &copy_catalog)
      .def_property_readonly("n_scored_items", [](const Recommender& model) {
        return detail::RecommenderAccess::state(model).items.ids.size();
      });
}

}  // namespace parlearn::bindings
