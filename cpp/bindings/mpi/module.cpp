#include <pybind11/pybind11.h>

#include <memory>
#include <string>

#include "distributed/mpi_transport.hpp"

namespace py = pybind11;

namespace {

using Shared = std::shared_ptr<parlearn::detail::Transport>;

// `handle` is what mpi4py's Comm.py2f gives.
py::capsule transport_of(MPI_Fint handle) {
  std::unique_ptr<Shared> transport;
  {
    const py::gil_scoped_release released;
    transport = std::make_unique<Shared>(parlearn::detail::make_mpi_transport(MPI_Comm_f2c(handle)));
  }
  return {transport.release(), [](void* shared) { delete static_cast<Shared*>(shared); }};
}

// Of the library that this module calls, which may be another than mpi4py's. It needs no MPI_Init.
std::string library_version() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return text.substr(0, text.find('\0'));
}

}  // namespace

PYBIND11_MODULE(_mpi, module) {
  module.doc() = "The part of parlearn that calls MPI. Private. Import mpi4py.MPI first.";
  module.def("transport_of", &transport_of);
  module.def("library_version", &library_version);
}
