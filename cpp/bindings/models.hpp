#pragma once
// What the bindings of models share: features, options, history and files.
#include <filesystem>
#include <string_view>

#include "bindings.hpp"
#include "container/codec.hpp"
#include "parlearn/feature_matrix.hpp"

namespace parlearn::bindings {

/// A FeatureMatrix, with the arrays that it views.
struct HeldFeatures {
  FeatureMatrix matrix;
  py::tuple arrays;
};

py::list to_list(const std::vector<Progress>& history);
py::bytes to_bytes(const detail::ContainerWriter& file);

/// Saving and opening that Ctrl-C interrupts, which leaves an older file whole. Call them without the GIL.
void save_file(const detail::ContainerWriter& file, const std::filesystem::path& path);
detail::ContainerReader open_model_file(const std::filesystem::path& path);

template <class Options>
void bind_options(py::module_& module, const char* name) {
  py::class_<Options> options(module, name);
  options.def(py::init<>());
  detail::OptionFields<Options>::for_each([&](const char* key, auto field) { options.def_readwrite(key, field); });
}

/// Binds a model that has a Codec, with `settings`, `save`, `read` and pickling.
template <class Model, class... Bases>
py::class_<Model, Bases...> bind_model(py::module_& module, const char* name) {
  using Codec = detail::Codec<Model>;
  using WithoutGil = py::call_guard<py::gil_scoped_release>;
  const auto save = [](const Model& model, const std::filesystem::path& path, const detail::TextMap& annotations) {
    save_file(Codec::encode(model, annotations), path);
  };
  const auto pickle = [](const Model& model) { return to_bytes(Codec::encode(model, {})); };
  const auto unpickle = [](const py::bytes& bytes) {
    const std::string_view content = bytes;
    return without_gil([&] { return Codec::decode(detail::ContainerReader(detail::open_bytes(content))); });
  };
  return py::class_<Model, Bases...>(module, name)
      .def_property_readonly("settings", &Model::settings)
      .def("save", save, WithoutGil())
      .def_static("read", &Codec::decode, WithoutGil())
      .def(py::pickle(pickle, unpickle));
}

}  // namespace parlearn::bindings
