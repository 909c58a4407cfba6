#include <string>
#include <string_view>

#include "bindings.hpp"
#include "core/ranks.hpp"

namespace parlearn::bindings {
namespace {

std::vector<py::bytes> gather_messages(const Group& group, const std::string& name, std::string_view own) {
  detail::Shares whose;
  const std::vector<char> all = without_gil([&] {
    std::vector<char> gathered;
    detail::Ranks ranks(group.transport.get());
    ranks.together(name, [&] { gathered = ranks.gather<char>(own, &whose); });
    return gathered;
  });
  std::vector<py::bytes> messages;
  messages.reserve(group.transport->size());
  for (int rank = 0; rank < group.transport->size(); ++rank) {
    messages.emplace_back(all.data() + whose.begin(rank), whose.size(rank));
  }
  return messages;
}

}  // namespace

void bind_group(py::module_& module) {
  py::class_<Group>(module, "Group")
      .def(py::init([](const py::capsule& transport) {
        return Group{*transport.get_pointer<std::shared_ptr<detail::Transport>>()};
      }))
      .def_property_readonly("rank", [](const Group& group) { return group.transport->rank(); })
      .def_property_readonly("size", [](const Group& group) { return group.transport->size(); })
      .def("gather", &gather_messages);
}

}  // namespace parlearn::bindings
