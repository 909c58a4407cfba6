#include "recommenders/shards/shards.hpp"

#include <optional>
#include <string>

#include "bindings.hpp"
#include "checkpoints.hpp"
#include "evaluation.hpp"
#include "events/merged_pairs.hpp"
#include "recommenders/base/state.hpp"

namespace parlearn::bindings {
namespace {

py::tuple fit_parts(const Group& group, const HeldInteractions& part, const detail::ModelSettings& settings,
                    const std::optional<HeldInteractions>& validation, std::optional<Recommender> warm_start,
                    const py::tuple& checkpoint, const std::string& duplicates, bool gather, int n_jobs,
                    const py::object& on_progress) {
  detail::PartExtras extras{std::nullopt, std::move(warm_start), gather, detail::duplicates_named(duplicates)};
  extras.checkpoint = to_checkpoint_options(checkpoint);
  if (validation) extras.validation = validation->data;
  const RunContext context = make_context(n_jobs, on_progress);
  const detail::PartsFit fit = without_gil([&] {
    detail::Run run(context, group.transport.get());
    return detail::fit_parts(part.data, settings, extras, run);
  });
  return py::make_tuple(fit.model, fit.repeats, fit.validation_repeats);
}

auto evaluate_parts(const Group& group, const Recommender& model, const HeldInteractions& part, const py::tuple& fields,
                    const std::string& duplicates, int n_jobs) {
  const EvaluateOptions options = to_evaluate_options(fields);
  const RunContext context = make_context(n_jobs);
  const detail::PartsEvaluation result = without_gil([&] {
    detail::Run run(context, group.transport.get());
    return detail::evaluate_parts(model, part.data, options, detail::duplicates_named(duplicates), run);
  });
  return std::pair(to_dict(result.figures), result.repeats);
}

auto evaluate_list_parts(const Group& group, const HeldInteractions& lists, const HeldInteractions& train,
                         const HeldInteractions& test, const py::tuple& fields, const std::string& train_duplicates,
                         const std::string& test_duplicates, int n_jobs) {
  const EvaluateOptions options = to_evaluate_options(fields);
  const RunContext context = make_context(n_jobs);
  const detail::PartsEvaluation result = without_gil([&] {
    detail::Run run(context, group.transport.get());
    return detail::evaluate_list_parts(lists.data, train.data, test.data, options,
                                       detail::duplicates_named(train_duplicates),
                                       detail::duplicates_named(test_duplicates), run);
  });
  return std::pair(to_dict(result.figures), result.repeats);
}

void save_shards(const Group& group, const Recommender& model, const std::filesystem::path& path, bool events,
                 const detail::TextMap& annotations) {
  const RunContext context = make_context(1);
  without_gil([&] {
    detail::Run run(context, group.transport.get());
    detail::save_shards(model, path, {events}, annotations, run);
  });
}

}  // namespace

void bind_shards(py::module_& module) {
  using detail::UserShard;
  py::class_<UserShard>(module, "Share")
      .def_property_readonly("first_user", &UserShard::first)
      .def_property_readonly("end_user", &UserShard::end)
      .def_property_readonly("total_users", [](const UserShard& share) { return share.owners.total(); })
      .def_readonly("own_ids", &UserShard::own_ids)
      .def_readonly("gathered", &UserShard::gathered);
  module.def("share_of", [](const Recommender& model) { return detail::RecommenderAccess::state(model).shard; });
  module.def("fit_parts", &fit_parts);
  module.def("evaluate_parts", &evaluate_parts);
  module.def("evaluate_list_parts", &evaluate_list_parts);
  module.def("save_shards", &save_shards);
}

}  // namespace parlearn::bindings
