#include <stdexcept>
#include <string_view>

#include "bindings.hpp"
#include "core/run.hpp"
#include "ranks/ranks.hpp"

namespace parlearn::bindings {
namespace {

// Fills `heard` with every rank's message. A result could be lost to Ctrl-C, which Python raises as this returns.
void gather_messages(const Group& group, std::string_view own, py::list heard) {
  detail::RankRanges whose;
  const std::vector<char> all = without_gil([&] {
    detail::Ranks ranks(group.transport.get());
    while (true) {
      try {
        std::vector<char> gathered;
        ranks.collective_scope("a Python call", [&] { gathered = ranks.allgatherv<char>(own, &whose); });
        return gathered;
      } catch (const std::invalid_argument&) {
        continue;  // this rank failed on its way into a call of the core, which the others now leave to come here
      }
    }
  });
  for (int rank = 0; rank < group.transport->size(); ++rank) {
    heard.append(py::bytes(all.data() + whose.begin(rank), whose.size(rank)));
  }
}

// Sends each rank its `sizes` of the bytes. Gives the bytes that arrive, and how many came from each rank.
py::tuple exchange_runs(const Group& group, const Array<std::uint8_t>& bytes, const std::vector<std::int64_t>& sizes) {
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
int threads_for(int n_jobs, const Group* group) {
  const RunContext context = make_context(n_jobs);
  return without_gil(
      [&] { return detail::Run(context, group == nullptr ? nullptr : group->transport.get()).threads(); });
}

}  // namespace

void bind_group(py::module_& module) {
  module.def("thread_count", &threads_for);
  py::class_<Group>(module, "Group")
      .def(py::init([](const py::capsule& transport) {
        return Group{*transport.get_pointer<std::shared_ptr<detail::Transport>>()};
      }))
      .def_property_readonly("rank", [](const Group& group) { return group.transport->rank(); })
      .def_property_readonly("size", [](const Group& group) { return group.transport->size(); })
      .def("gather", &gather_messages)
      .def("exchange", &exchange_runs);
}

}  // namespace parlearn::bindings
