#include <stdexcept>
#include <string_view>

#include "bindings.hpp"
#include "core/run.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::bindings {
namespace {

// Fills `messages` with every rank's message. A return value would be lost if Ctrl-C was raised as this returns.
void allgather_messages(const Group& group, const py::bytes& message, py::list messages) {
  const std::string_view own = message;
  detail::RankRanges ranges;
  const std::vector<char> all = without_gil([&] {
    detail::Ranks ranks(group.transport.get());
    while (true) {
      try {
        std::vector<char> gathered;
        ranks.collective_scope("a Python call", [&] { gathered = ranks.allgatherv<char>(own, &ranges); });
        return gathered;
      } catch (const std::invalid_argument&) {
        continue;  // the others were in a collective that this rank failed to reach; they now abort it and retry
      }
    }
  });
  for (int rank = 0; rank < group.transport->size(); ++rank) {
    messages.append(py::bytes(all.data() + ranges.begin(rank), ranges.size(rank)));
  }
}

// Sends each rank its `sizes` of the bytes. Gives the bytes that arrive, and how many came from each rank.
py::tuple alltoall_bytes(const Group& group, const Array<std::uint8_t>& bytes, const std::vector<std::int64_t>& sizes) {
  std::vector<std::uint8_t> received;
  std::vector<std::int64_t> counts;
  {
    const py::gil_scoped_release released;
    detail::Ranks ranks(group.transport.get());
    ranks.collective_scope("an exchange", [&] {
      const detail::RankRanges outgoing(sizes);
      if (static_cast<int>(sizes.size()) != ranks.size() || outgoing.total() != bytes.size()) {
        throw std::invalid_argument("the sizes do not divide the bytes among the ranks");
      }
      const detail::RankRanges incoming = ranks.receive_ranges(outgoing);
      received.resize(incoming.total());
      ranks.alltoallv(bytes.data(), outgoing, received.data(), incoming);
      for (int rank = 0; rank < ranks.size(); ++rank) counts.push_back(incoming.size(rank));
    });
  }
  return py::make_tuple(to_array(std::move(received)), counts);
}

// Collective, given a group: its ranks divide the cores that they share.
int threads_for(int n_jobs, const std::optional<Group>& group) {
  const RunContext context = make_context(n_jobs);
  return without_gil([&] { return detail::Run(context, transport_of(group)).threads(); });
}

}  // namespace

void bind_group(py::module_& module) {
  py::class_<Group>(module, "Group")
      .def(py::init([](const py::capsule& transport) {
        return Group{*transport.get_pointer<std::shared_ptr<detail::Transport>>()};
      }))
      .def_property_readonly("rank", [](const Group& group) { return group.transport->rank(); })
      .def_property_readonly("size", [](const Group& group) { return group.transport->size(); })
      .def("gather", &allgather_messages)
      .def("exchange", &alltoall_bytes);
  module.def("thread_count", &threads_for);
}

}  // namespace parlearn::bindings
