#include <filesystem>
#include <optional>
#include <string>

#include "models.hpp"
#include "recommenders/checkpoints/checkpoint_codec.hpp"
#include "recommenders/codecs/ranker_codec.hpp"
#include "recommenders/codecs/recommender_codec.hpp"
#include "recommenders/feature_rankers/fields.hpp"

namespace parlearn::bindings {
namespace {

using detail::ContainerReader;
using detail::ContainerWriter;
using detail::TextMap;

void save_recommender(const Recommender& model, const std::filesystem::path& path, bool events,
                      const TextMap& annotations) {
  save_file(detail::encode_recommender(model, {events}, annotations), path);
}

void save_unfitted(const std::string& kind, const std::filesystem::path& path, const TextMap& annotations) {
  ContainerWriter(kind, annotations).save(path);
}

py::bytes recommender_to_bytes(const Recommender& model) { return to_bytes(detail::encode_recommender(model, {}, {})); }

Recommender recommender_from_bytes(const py::bytes& content) {
  const std::string_view bytes = content;
  return without_gil([&] { return detail::decode_recommender(ContainerReader(detail::open_bytes(bytes))); });
}

ContainerWriter encode(const LinearRanker& model, bool /*events*/, const TextMap& annotations) {
  return detail::encode_ranker(model, annotations);
}

ContainerWriter encode(const BilinearRanker& model, bool events, const TextMap& annotations) {
  return detail::encode_ranker(model, {events}, annotations);
}

template <class Ranker>
void save_ranker(const Ranker& model, const std::filesystem::path& path, bool events, const TextMap& annotations) {
  save_file(encode(model, events, annotations), path);
}

template <class Ranker>
py::bytes ranker_to_bytes(const Ranker& model) {
  return to_bytes(encode(model, true, {}));
}

py::object read_ranker(const ContainerReader& file) {
  if (file.kind() == detail::OptionFields<LinearRankerOptions>::kKind) {
    return py::cast(without_gil([&] { return detail::decode_linear_ranker(file); }));
  }
  return py::cast(without_gil([&] { return detail::decode_bilinear_ranker(file); }));
}

py::object ranker_from_bytes(const py::bytes& content) {
  const std::string_view bytes = content;
  return read_ranker(without_gil([&] { return ContainerReader(detail::open_bytes(bytes)); }));
}

}  // namespace

void bind_model_file(py::module_& module) {
  using WithoutGil = py::call_guard<py::gil_scoped_release>;
  py::class_<ContainerReader>(module, "ModelFile")
      .def(py::init(
          [](const std::filesystem::path& path) { return without_gil([&] { return open_model_file(path); }); }))
      .def_property_readonly("kind", &ContainerReader::kind)
      .def_property_readonly("annotations", &ContainerReader::annotations)
      .def_property_readonly("has_model", &ContainerReader::has_model)
      .def_property_readonly("checkpoint_stage", &detail::checkpoint_stage_name)
      .def("read_recommender", &detail::decode_recommender, WithoutGil());
  py::class_<detail::FileReplacement>(module, "FileReplacement")
      .def(py::init<const std::filesystem::path&>())
      .def_property_readonly("descriptor", &detail::FileReplacement::descriptor)
      .def(
          "commit", [](detail::FileReplacement& file) { file.commit(); }, WithoutGil())
      .def("discard", &detail::FileReplacement::discard);
  module.def("save_recommender", &save_recommender, WithoutGil());
  module.def("check_fresh_checkpoint", &detail::check_fresh_checkpoint, WithoutGil());
  module.def("save_unfitted", &save_unfitted, WithoutGil());
  module.def("recommender_to_bytes", &recommender_to_bytes);
  module.def("recommender_from_bytes", &recommender_from_bytes);
  module.def("save_ranker", &save_ranker<LinearRanker>, WithoutGil());
  module.def("save_ranker", &save_ranker<BilinearRanker>, WithoutGil());
  module.def("ranker_to_bytes", &ranker_to_bytes<LinearRanker>);
  module.def("ranker_to_bytes", &ranker_to_bytes<BilinearRanker>);
  module.def("read_ranker", &read_ranker);
  module.def("ranker_from_bytes", &ranker_from_bytes);
}

}  // namespace parlearn::bindings
