#include "parlearn/recommender.hpp"

#include <optional>

#include "bindings.hpp"
#include "recommend/state.hpp"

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

py::list history(const Recommender& model) {
  py::list passes;
  for (const Progress& pass : model.history()) passes.append(to_dict(pass));
  return passes;
}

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

// The columns of a table with a row for each entry: its list's number, item, score, rank, and whether it is cold.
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
  return py::make_tuple(queries, to_array(std::move(lists.items)), to_array(std::move(lists.scores)), ranks, cold);
}

RecommendOptions make_options(std::int64_t n, bool exclude_seen, const std::optional<Indices>& among,
                              const std::optional<Indices>& exclude) {
  RecommendOptions options;
  options.n = n;
  options.exclude_seen = exclude_seen;
  if (among) options.among = span_of(*among);
  if (exclude) options.exclude = span_of(*exclude);
  return options;
}

Array<double> predict(const Recommender& model, const Indices& users, const Indices& items, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return to_array(without_gil([&] { return model.predict(span_of(users), span_of(items), context); }));
}

py::tuple recommend(const Recommender& model, const Indices& users, std::int64_t n, bool exclude_seen,
                    const std::optional<Indices>& among, const std::optional<Indices>& exclude, int n_jobs) {
  const RecommendOptions options = make_options(n, exclude_seen, among, exclude);
  const RunContext context = make_context(n_jobs);
  return to_columns(without_gil([&] { return model.recommend(span_of(users), options, context); }));
}

py::tuple recommend_for(const Recommender& model, const Indices& items, const std::optional<Array<double>>& values,
                        std::int64_t n, bool exclude_seen, const std::optional<Indices>& among,
                        const std::optional<Indices>& exclude, int n_jobs) {
  const RecommendOptions options = make_options(n, exclude_seen, among, exclude);
  const RealSpan ratings = values ? RealSpan(span_of(*values)) : RealSpan();
  const RunContext context = make_context(n_jobs);
  return to_columns(without_gil([&] { return model.recommend_for(span_of(items), ratings, options, context); }));
}

py::tuple recommend_for_each(const Recommender& model, const Array<std::int64_t>& offsets, const Indices& items,
                             std::int64_t n, bool exclude_seen, const std::optional<Indices>& among,
                             const std::optional<Indices>& exclude, int n_jobs) {
  const RecommendOptions options = make_options(n, exclude_seen, among, exclude);
  const Histories histories{span_of(offsets), span_of(items)};
  const RunContext context = make_context(n_jobs);
  return to_columns(without_gil([&] { return model.recommend_for_each(histories, options, context); }));
}

py::tuple recommend_for_events(const Recommender& model, const HeldInteractions& histories, std::int64_t n,
                               bool exclude_seen, const std::optional<Indices>& among,
                               const std::optional<Indices>& exclude, int n_jobs) {
  const RecommendOptions options = make_options(n, exclude_seen, among, exclude);
  const RunContext context = make_context(n_jobs);
  return to_columns(without_gil([&] { return model.recommend_for_each(histories.data, options, context); }));
}

py::tuple similar_items(const Recommender& model, std::int32_t item, std::int64_t n, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  return to_columns(without_gil([&] { return model.similar_items(item, n, context); }));
}

}  // namespace

void bind_recommender(py::module_& module) {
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
      .def("similar_items", &similar_items);
}

}  // namespace parlearn::bindings
