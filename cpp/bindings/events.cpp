#include "bindings.hpp"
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

}  // namespace

void bind_events(py::module_& module) {
  py::class_<HeldInteractions>(module, "Interactions").def(py::init(&hold<double>)).def(py::init(&hold<float>));
  module.def("make_ratings", &generate);
}

}  // namespace parlearn::bindings
