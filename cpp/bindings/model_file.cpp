#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>

#include "bindings.hpp"
#include "io/recommender_codec.hpp"

namespace parlearn::bindings {
namespace {

using detail::ContainerReader;
using detail::ContainerWriter;
using detail::TextMap;

void save_recommender(const Recommender& model, const std::filesystem::path& path, bool events,
                      const TextMap& annotations) {
  detail::encode_recommender(model, {events}, annotations).save(path);
}

void save_unfitted(const std::string& kind, const std::filesystem::path& path, const TextMap& annotations) {
  ContainerWriter(kind, annotations).save(path);
}

py::bytes recommender_to_bytes(const Recommender& model) {
  const ContainerWriter file = detail::encode_recommender(model, {}, {});
  auto bytes = py::reinterpret_steal<py::bytes>(PyBytes_FromStringAndSize(nullptr, file.size()));
  if (!bytes) throw py::error_already_set();
  char* next = PyBytes_AsString(bytes.ptr());
  without_gil([&] { file.write([&](std::string_view part) { next = std::copy(part.begin(), part.end(), next); }); });
  return bytes;
}

Recommender recommender_from_bytes(std::string_view bytes) {
  return detail::decode_recommender(ContainerReader(detail::open_bytes(bytes)));
}

}  // namespace

void bind_model_file(py::module_& module) {
  using WithoutGil = py::call_guard<py::gil_scoped_release>;
  py::class_<ContainerReader>(module, "ModelFile")
      .def(py::init([](const std::filesystem::path& path) {
        return without_gil([&] { return ContainerReader(detail::open_file(path)); });
      }))
      .def_property_readonly("kind", &ContainerReader::kind)
      .def_property_readonly("annotations", &ContainerReader::annotations)
      .def_property_readonly("has_model", &ContainerReader::has_model)
      .def("read_recommender", &detail::decode_recommender, WithoutGil());
  module.def("save_recommender", &save_recommender, WithoutGil());
  module.def("save_unfitted", &save_unfitted, WithoutGil());
  module.def("recommender_to_bytes", &recommender_to_bytes);
  module.def("recommender_from_bytes", &recommender_from_bytes, WithoutGil());
}

}  // namespace parlearn::bindings
