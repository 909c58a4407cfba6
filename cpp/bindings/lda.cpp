#include <optional>
#include <tuple>

#include "codecs/lda_codec.hpp"
#include "models.hpp"

namespace parlearn::bindings {
namespace {
namespace lda {

using Model = LatentDirichletAllocation;

Model fit(const HeldFeatures& rows, const LatentDirichletAllocationOptions& options, int n_jobs,
          const py::object& on_progress, const std::optional<Group>& group) {
  const RunContext context = make_context(n_jobs, on_progress);
  detail::Transport* transport = transport_of(group);
  return without_gil([&] { return detail::fit_lda_part(transport, rows.matrix, options, context); });
}

Model add_batch(const Model& model, const HeldFeatures& rows, int n_jobs, const py::object& on_progress) {
  const RunContext context = make_context(n_jobs, on_progress);
  return without_gil([&] { return partial_fit(model, rows.matrix, context); });
}

py::array components(const py::object& model) { return matrix_view(model, model.cast<const Model&>().components()); }

template <class Real>
void transform(const Model& model, const HeldFeatures& rows, Array<Real>& out, bool normalize, int n_jobs) {
  const MatrixView<Real> view(out.mutable_data(), out.shape(0), out.shape(1));
  const RunContext context = make_context(n_jobs);
  without_gil([&] { model.transform(rows.matrix, view, context, normalize); });
}

std::tuple<double, double, double> bound(const Model& model, const HeldFeatures& rows, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  const TopicBound found = without_gil([&] { return model.bound(rows.matrix, context); });
  return {found.documents, found.topics, found.words};
}

}  // namespace lda
}  // namespace

void bind_lda(py::module_& module) {
  using Model = lda::Model;
  bind_options<LatentDirichletAllocationOptions>(module, "LatentDirichletAllocationOptions");
  bind_model<Model>(module, "LatentDirichletAllocation")
      .def_property_readonly("components", &lda::components)
      .def_property_readonly("n_features", &Model::n_features)
      .def_property_readonly("doc_topic_prior",
                             [](const Model& model) { return copy_of_span(model.doc_topic_prior()); })
      .def_property_readonly("topic_word_prior", &Model::topic_word_prior)
      .def_property_readonly("n_iter", &Model::n_iter)
      .def_property_readonly("n_batches", &Model::n_batches)
      .def_property_readonly("history", [](const Model& model) { return to_list(model.history()); })
      .def("top_words", &Model::top_words)
      .def("bound", &lda::bound)
      .def("partial_fit", &lda::add_batch)
      .def("transform", &lda::transform<double>, py::arg(), py::arg().noconvert(), py::arg(), py::arg())
      .def("transform", &lda::transform<float>, py::arg(), py::arg().noconvert(), py::arg(), py::arg());
  module.def("fit_lda", &lda::fit);
}

}  // namespace parlearn::bindings
