#include "bindings.hpp"
#include "core/distinct_rows.hpp"
#include "core/sparse.hpp"
#include "parlearn/datasets.hpp"

namespace parlearn::bindings {
namespace {

template <class Real>
HeldInteractions hold(const Indices& users, const Indices& items, const Array<Real>& values, const IdMap& user_ids,
                      const IdMap& item_ids) {
  return {{{span_of(users), span_of(items), span_of(values)}, user_ids, item_ids},
          py::make_tuple(users, items, values)};
}

py::tuple generate(std::int64_t n_users, std::int64_t n_items, std::int64_t n_ratings, std::uint64_t seed, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  Ratings ratings = without_gil([&] { return make_ratings(n_users, n_items, n_ratings, seed, context); });
  return py::make_tuple(to_array(std::move(ratings.users)), to_array(std::move(ratings.items)),
                        to_array(std::move(ratings.values)));
}

bool has_repeats(const Indices& users, const Indices& items) {
  const RunContext context = make_context(0);
  const Events events{span_of(users), span_of(items), {}};
  return without_gil([&] {
    detail::Run run(context);
    return detail::has_repeats(events, run);
  });
}

py::tuple distinct_rows(const Array<std::uint64_t>& words) {
  const MatrixView<const std::uint64_t> view(words.data(), words.shape(0), words.shape(1));
  detail::DistinctRows distinct = without_gil([&] { return detail::distinct_rows(view); });
  return py::make_tuple(to_array(std::move(distinct.codes)), to_array(std::move(distinct.firsts)));
}

}  // namespace

void bind_events(py::module_& module) {
  py::class_<HeldInteractions>(module, "Interactions").def(py::init(&hold<double>)).def(py::init(&hold<float>));
  module.def("distinct_rows", &distinct_rows);
  module.def("has_repeats", &has_repeats);
  module.def("make_ratings", &generate);
}

}  // namespace parlearn::bindings
