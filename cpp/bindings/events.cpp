#include <optional>
#include <string>
#include <type_traits>

#include "bindings.hpp"
#include "events/merged_pairs.hpp"
#include "parlearn/datasets.hpp"
#include "ranks/ranks.hpp"
#include "recommenders/base/time_splits.hpp"

namespace parlearn::bindings {
namespace {

// Occurrences, with the arrays that they view.
struct HeldOccurrences {
  Occurrences rows;
  py::tuple arrays;
};

// Without values or times, their arrays are empty.
template <class Real, class Time>
HeldOccurrences hold_rows(const Indices& users, const Indices& items, const Array<Real>& values,
                          const Array<Time>& times, TimeKind kind, double ticks_per_second,
                          const std::string& duplicates) {
  Occurrences rows{{span_of(users), span_of(items), span_of(values)},
                   {kind, {}, {}, ticks_per_second},
                   detail::duplicates_named(duplicates)};
  if constexpr (std::is_same_v<Time, double>) {
    rows.times.reals = span_of(times);
  } else {
    rows.times.integers = span_of(times);
  }
  return {rows, py::make_tuple(users, items, values, times)};
}

template <class Real>
HeldInteractions hold(const Indices& users, const Indices& items, const Array<Real>& values, const IdMap& user_ids,
                      const IdMap& item_ids, const std::optional<HeldOccurrences>& log, bool are_counts) {
  return {{{span_of(users), span_of(items), span_of(values)},
           user_ids,
           item_ids,
           log ? log->rows : Occurrences{},
           are_counts},
          py::make_tuple(users, items, values, log ? log->arrays : py::tuple())};
}

template <class Work>
auto on_threads(int n_jobs, const Work& work, const std::optional<Group>& group = std::nullopt) {
  const RunContext context = make_context(n_jobs);
  return without_gil([&] {
    detail::Run run(context, transport_of(group));
    return work(run);
  });
}

py::object merge_rows(const HeldOccurrences& log, int n_jobs) {
  std::optional<detail::MergedPairs> pairs =
      on_threads(n_jobs, [&](detail::Run& run) { return detail::merge_rows(log.rows, run); });
  if (!pairs) return py::none();
  return py::make_tuple(to_array(std::move(pairs->users)), to_array(std::move(pairs->items)),
                        to_array(std::move(pairs->values)), pairs->first_repeat);
}

Array<std::int64_t> number_pairs(const Indices& users, const Indices& items, int n_jobs) {
  const Events events{span_of(users), span_of(items), {}};
  return to_array(on_threads(n_jobs, [&](detail::Run& run) { return detail::number_pairs(events, run); }));
}

Array<std::uint8_t> mark_latest(const HeldOccurrences& log, std::int64_t wanted, const std::optional<Group>& group) {
  const auto mark = [&](detail::Run& run) {
    detail::Buffer<std::uint8_t> marks;
    run.ranks().collective_scope("split", [&] { marks = detail::mark_latest(log.rows.times, wanted, run); });
    return marks;
  };
  return to_array(on_threads(1, mark, group));
}

Array<std::uint8_t> mark_last_of_users(const HeldOccurrences& log) {
  return to_array(without_gil([&] { return detail::mark_last_of_users(log.rows); }));
}

py::tuple generate(std::int64_t n_users, std::int64_t n_items, std::int64_t n_ratings, std::uint64_t seed, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  Ratings ratings = without_gil([&] { return make_ratings(n_users, n_items, n_ratings, seed, context); });
  return py::make_tuple(to_array(std::move(ratings.users)), to_array(std::move(ratings.items)),
                        to_array(std::move(ratings.values)));
}

}  // namespace

void bind_events(py::module_& module) {
  py::enum_<TimeKind>(module, "TimeKind")
      .value("NONE", TimeKind::kNone)
      .value("ORDER", TimeKind::kOrder)
      .value("NUMBERS", TimeKind::kNumbers)
      .value("DATES", TimeKind::kDates);
  py::class_<HeldOccurrences>(module, "Occurrences")
      .def(py::init(&hold_rows<double, std::int64_t>))
      .def(py::init(&hold_rows<float, std::int64_t>))
      .def(py::init(&hold_rows<double, double>))
      .def(py::init(&hold_rows<float, double>));
  py::class_<HeldInteractions> interactions(module, "Interactions");
  const auto add_constructor = [&](auto make) {
    interactions.def(py::init(make), py::arg("users"), py::arg("items"), py::arg("values"), py::arg("user_ids"),
                     py::arg("item_ids"), py::arg("occurrences") = py::none(), py::arg("are_counts") = false);
  };
  add_constructor(&hold<double>);
  add_constructor(&hold<float>);
  module.def("merge_rows", &merge_rows);
  module.def("number_pairs", &number_pairs);
  module.def("mark_latest", &mark_latest);
  module.def("mark_last_of_users", &mark_last_of_users);
  module.def("make_ratings", &generate);
}

}  // namespace parlearn::bindings
