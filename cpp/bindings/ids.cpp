#include <string>
#include <string_view>

#include "bindings.hpp"
#include "parlearn/id_map.hpp"

namespace parlearn::bindings {
namespace {

// Ids from C++ or a command line may hold bytes that are not UTF-8. This keeps them, in both directions.
constexpr const char* kKeepBytes = "surrogateescape";

// Calls use(position, UTF-8 bytes) for each str of an object array.
template <class Use>
void for_each_text(const py::array& ids, const Use& use) {
  const auto objects = ids.unchecked<PyObject*, 1>();
  for (py::ssize_t at = 0; at < objects.size(); ++at) {
    Py_ssize_t size = 0;
    if (const char* text = PyUnicode_AsUTF8AndSize(objects(at), &size)) {
      use(at, std::string_view(text, size));
      continue;
    }
    PyErr_Clear();
    const auto bytes = py::reinterpret_steal<py::bytes>(PyUnicode_AsEncodedString(objects(at), "utf-8", kKeepBytes));
    if (!bytes) throw py::error_already_set();
    use(at, std::string_view(bytes));
  }
}

bool holds_text(const py::array& ids) { return ids.dtype().kind() == 'O'; }

IdMap make_map(const py::array& ids) {
  if (!holds_text(ids)) {
    const Array<std::int64_t> integers(ids);
    return IdMap(std::vector<std::int64_t>(integers.data(), integers.data() + integers.size()));
  }
  std::vector<std::string> texts(ids.size());
  for_each_text(ids, [&](py::ssize_t at, std::string_view text) { texts[at] = text; });
  return IdMap(texts);
}

Indices find(const IdMap& map, const py::array& ids) {
  Indices indices(ids.size());
  std::int32_t* found = indices.mutable_data();
  if (holds_text(ids)) {
    for_each_text(ids, [&](py::ssize_t at, std::string_view text) { found[at] = map.find(text); });
  } else {
    const Array<std::int64_t> integers(ids);
    for (const std::int64_t id : span_of(integers)) *found++ = map.find(id);
  }
  return indices;
}

py::array all_ids(const IdMap& map) {
  if (!map.is_text()) {
    std::vector<std::int64_t> integers(map.size());
    for (std::int32_t index = 0; index < map.size(); ++index) integers[index] = map.integer(index);
    return to_array(std::move(integers));
  }
  py::array texts(py::dtype("O"), py::array::ShapeContainer{map.size()});
  auto* slots = static_cast<PyObject**>(texts.mutable_data());
  for (std::int32_t index = 0; index < map.size(); ++index) {
    const std::string_view text = map.text(index);
    PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), kKeepBytes);
    if (decoded == nullptr) throw py::error_already_set();
    Py_XDECREF(std::exchange(slots[index], decoded));
  }
  return texts;
}

}  // namespace

void bind_ids(py::module_& module) {
  py::class_<IdMap>(module, "IdMap")
      .def(py::init(&make_map))
      .def("__len__", &IdMap::size)
      .def_property_readonly("is_text", &IdMap::is_text)
      .def("find", &find)
      .def("to_array", &all_ids);
}

}  // namespace parlearn::bindings
